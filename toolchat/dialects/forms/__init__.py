"""The fields of an MCP server's form, for every front end."""
