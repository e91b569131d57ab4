"""Where tools come from: plugins and MCP servers, and the catalog that holds them all."""
