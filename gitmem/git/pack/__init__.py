"""Reading and writing git's pack files."""
