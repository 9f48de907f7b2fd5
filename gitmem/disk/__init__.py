"""Reading and writing files, alike on Linux, macOS and Windows."""
