"""MCP servers' entries, as toolchat and other programs write them."""
