"""Where a text can be cut without changing what it says."""
