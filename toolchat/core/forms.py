"""What a front end needs to put an MCP server's question before the user."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Literal

from toolchat.core.tools import Json


@dataclass(frozen=True)
class Visit:
    """A web page to which a server sends the user. A front end only shows its address."""

    url: str
    host: str
    """This is the host that a browser would reach, in ASCII."""
    is_under_way: bool = False
    """The user has agreed to open the page, and is now asked whether they have finished there."""

    @property
    def warning(self) -> str:
        if any(label.startswith("xn--") for label in self.host.split(".")):
            return "This host has international letters, and may look like another in a browser."
        return ""


@dataclass(frozen=True, kw_only=True)
class Form:
    """A question from a server, or about its entry in a file. All of the text is foreign."""

    server: str
    message: str
    schema: Json
    """This is the JSON schema of an object whose properties are plain values or choices."""
    secret_fields: frozenset[str] = frozenset()
    """What is typed into these is not shown."""
    is_from_server: bool = True
    """If this is False, toolchat itself asks, as for a value that the server's entry needs."""
    visit: Visit | None = None
    """With this, there are no fields, and the question is about a web page."""

    @property
    def title(self) -> str:
        if self.is_from_server:
            return f"The MCP server {self.server} asks"
        if not self.schema:
            return f"toolchat asks about {self.server}"
        return f"toolchat needs a value for {self.server}"


@dataclass(frozen=True)
class FormAnswer:
    action: Literal["accept", "decline", "cancel"]
    values: Json = field(default_factory=dict)
    """The values of an accepted form fit its schema."""


# A front end is given one form at a time. It is cancelled if the question lapses meanwhile.
FormFiller = Callable[[Form], Awaitable[FormAnswer]]
