"""Export: a scope as a file or a page, and backups."""
