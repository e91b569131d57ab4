"""Lets the user adopt an MCP server's hints as the effects of its tools."""

from toolchat.engine.parts import Parts


class Effects:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
