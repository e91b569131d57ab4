"""What toolchat and a plugin host agree on: the limits, and how a plugin is described.

`messages.py` has the rest of what they say, which toolchat imports only when it starts a host.
Both sides import both modules, so neither may import pydantic, which toolchat loads late or never.
"""

import re
from dataclasses import MISSING, dataclass, field, fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from toolchat.sdk.api import Effect, Grammar
from toolchat.sdk.resources import ResourceKind

# No result of any tool is kept beyond these sizes.
MAX_RESULT_CHARS = 4_000_000
MAX_MEDIA_BYTES = 10_000_000
MAX_MESSAGE_BYTES = 100_000_000
MAX_PROGRESS_CHARS = 2000

TOOL_NAME = "[A-Za-z][A-Za-z0-9_]*"

_MEDIA_TYPE = re.compile(r"[a-z0-9][\w.+-]{0,126}/[a-z0-9][\w.+-]{0,126}", re.ASCII)


def parse_media_type(text: str) -> str | None:
    """Return a media type in lower case and without parameters, or None if it is not one."""
    plain = text.partition(";")[0].strip().lower()
    return plain if _MEDIA_TYPE.fullmatch(plain) else None


@dataclass(frozen=True, kw_only=True)
class ToolDescription:
    """One tool of a plugin. The fields are those of toolchat's `ToolSpec`."""

    name: str
    description: str
    parameters: dict[str, Any]
    returns: str
    effect: Effect
    custom: bool
    grammar: Grammar | None
    defer: bool
    repeatable: bool
    timeout: float
    has_preview: bool
    resource_kinds: list[ResourceKind]
    file: str
    line: int
    has_plain_schema: bool = False
    """It came with a JSON schema and no types, so its arguments are checked by toolchat."""


@dataclass(frozen=True)
class Skipped:
    """Something that was meant as a tool, and cannot be one."""

    name: str
    """This is its name in the module."""
    reason: str
    file: str = ""
    line: int = 0


@dataclass(frozen=True)
class Loaded:
    description: str
    tools: list[ToolDescription]
    skipped: list[Skipped] = field(default_factory=list)
    other_functions: list[str] = field(default_factory=list)
    """The module defines these public functions, and they are no tools."""
    single_thread: bool = False
    """Its requests are served on the main thread alone."""


@dataclass(frozen=True)
class Imported:
    """Tells of the user's own code in a host. This belongs to no request."""

    file: str = ""
    """This file is about to run."""
    sha256: str = ""
    roots: list[str] = field(default_factory=list)
    """These folders are on the import path."""
    names: list[str] = field(default_factory=list)
    """These top-level modules were looked for in them."""
    missing: list[str] = field(default_factory=list)
    """An import found nothing, and would have found a file or folder at one of these."""


class ProtocolError(ValueError):
    """A line is not a message. It may still have said which request it belongs to."""

    def __init__(self, problem: str, request_id: int | None = None) -> None:
        super().__init__(problem)
        self.request_id = request_id


def from_plain(annotation: Any, value: Any, place: str) -> Any:
    """Rebuild dataclasses by their annotations, so that no argument can pose as one."""
    origin = get_origin(annotation)
    arguments = get_args(annotation)
    if annotation is Any:
        return value
    if origin in (UnionType, Union):
        (present_type,) = set(arguments) - {NoneType}
        return None if value is None else from_plain(present_type, value, place)
    if origin is Literal and value in arguments:
        return value
    if origin is list and isinstance(value, list):
        return [from_plain(arguments[0], item, place) for item in value]
    if origin is dict and isinstance(value, dict):
        return {key: from_plain(arguments[1], item, place) for key, item in value.items()}
    if is_dataclass(annotation) and isinstance(annotation, type) and isinstance(value, dict):
        values = {
            each.name: from_plain(each.type, value.get(each.name), f"{place}.{each.name}")
            for each in fields(annotation)
            if each.name in value or each.default is MISSING
        }
        return annotation(**values)
    if type(value) is annotation:
        return value
    raise ProtocolError(f"{place} cannot be {type(value).__name__}")
