"""The resources and prompts that a workspace's MCP servers offer."""

from toolchat.engine.parts import Parts


class Offerings:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
