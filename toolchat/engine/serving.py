"""Offers the user's plugins to an MCP client, through the gate."""

from toolchat.engine.parts import Parts


class Serving:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
