"""The cache's tables, each with its schema and its queries."""
