"""What an MCP server offers to the user: resources and prompts. All of their text is foreign."""

from dataclasses import dataclass, field
from typing import Literal

from toolchat.core.events import Media, NoteAdded


@dataclass(frozen=True, kw_only=True)
class Resource:
    """A resource, or a template for the URIs of many."""

    server: str
    uri: str
    title: str
    description: str = ""
    is_template: bool = False

    @property
    def mention(self) -> str:
        """This follows the `@` in a message."""
        return f"{self.server}:{self.uri}"


@dataclass(frozen=True)
class Argument:
    """A value that a prompt or a template takes. It is always text."""

    name: str
    description: str = ""
    is_required: bool = False


@dataclass(frozen=True, kw_only=True)
class Prompt:
    server: str
    name: str
    """This follows the slash. It has a dot, which none of toolchat's own commands has."""
    remote_name: str
    description: str = ""
    arguments: list[Argument] = field(default_factory=list)

    @property
    def usage(self) -> str:
        names = [each.name if each.is_required else f"[{each.name}]" for each in self.arguments]
        return " ".join(names)


@dataclass(frozen=True)
class Part:
    """One piece of a resource, or one message of a prompt. It is not masked yet."""

    text: str
    media: list[Media]
    role: Literal["user", "assistant"]
    uri: str | None
    """This names the resource whose content it is."""


@dataclass(frozen=True)
class Message:
    """All that starts a turn, once whatever the user's line names has been read."""

    text: str
    attachments: list[NoteAdded] = field(default_factory=list)
    prompt: str = ""
    """If a server's prompt wrote the text, this is the line that the user typed for it."""
    unattached: list[str] = field(default_factory=list)
    """These mentions look like paths, but have attached nothing."""
