"""MCP servers as toolsets.

The `mcp` library is slow to import, so import these modules in a thread, and only when needed.
"""
