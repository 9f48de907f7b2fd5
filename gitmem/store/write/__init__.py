"""The steps of the write path, from a draft to a commit."""
