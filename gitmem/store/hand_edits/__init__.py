"""Hand edits: finding what people have changed in a folder, and committing it."""
