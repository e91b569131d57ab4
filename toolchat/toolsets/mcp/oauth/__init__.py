"""Signing in to MCP servers with OAuth."""
