"""Where tools come from: plugins in host processes, and MCP servers."""
