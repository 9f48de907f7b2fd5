"""The MCP server. No other package imports mcp, which takes a second to load."""
