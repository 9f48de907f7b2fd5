"""History: reading the log, and taking changes back."""
