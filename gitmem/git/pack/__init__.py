"""Reading, writing and compacting git's pack files."""
