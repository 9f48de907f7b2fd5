"""The three-way merge of entities."""
