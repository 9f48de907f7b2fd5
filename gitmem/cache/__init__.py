"""A scope's SQLite cache, derived from git and rebuilt whenever it is missing, damaged or outdated."""
