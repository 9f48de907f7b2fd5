"""Whether a fact still holds. That is worked out whenever it is read, and never stored."""
