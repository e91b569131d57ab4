"""Signs the user in to MCP servers, and out again."""

from toolchat.engine.parts import Parts


class SignIn:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
