"""A scope's folder of Markdown files."""
