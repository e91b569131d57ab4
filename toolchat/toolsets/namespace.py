"""What the gate needs from any source of tools."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from toolchat.events import Media
from toolchat.plugin import Preview
from toolchat.specs import Subjects, ToolSpec

STORED_RESULT_CHARS = 4_000_000
MEDIA_BYTES = 10_000_000


class CallError(Exception):
    """The message is for the model; `debug` is for the developer."""

    def __init__(self, message: str, debug: str = "") -> None:
        super().__init__(message)
        self.debug = debug


@dataclass(frozen=True)
class Prepared:
    """A validated call. This one object is judged, shown and run."""

    spec: ToolSpec
    arguments: dict[str, Any]
    canonical: str
    """The arguments with their defaults and in one spelling, to recognise a repeat."""
    subjects: Subjects = field(default_factory=Subjects)


@dataclass(frozen=True)
class Surroundings:
    """What a call's `Context` is made from."""

    settings: dict[str, Any]
    result_chars: int
    sandbox: list[str]
    denied: list[str]


@dataclass(frozen=True)
class Result:
    text: str
    media: list[Media] = field(default_factory=list)
    debug: str = ""


class Runner(Protocol):
    async def prepare(self, spec: ToolSpec, arguments: dict[str, Any]) -> Prepared: ...

    async def preview(self, call: Prepared, around: Surroundings) -> Preview | None: ...

    async def run(self, call: Prepared, around: Surroundings, progress: Callable[[str], None]) -> Result: ...


@dataclass
class Namespace:
    name: str
    source: str
    runner: Runner
    shipped: bool = False
    state: Literal["loading", "ready", "failed"] = "loading"
    description: str = ""
    tools: list[ToolSpec] = field(default_factory=list)
    broken: list[ToolSpec] = field(default_factory=list)
    """Described, but never offered. `error` says why."""
    error: str = ""
    debug: str = ""
