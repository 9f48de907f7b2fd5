"""Reading and writing the Markdown file of an entity."""
