"""The shell commands. The only importer of click."""
