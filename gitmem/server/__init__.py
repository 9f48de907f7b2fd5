"""The MCP server. The only importer of mcp, which takes a second to load."""
