"""A tool as plain data, and the spellings of its name."""

import re
import zlib
from dataclasses import dataclass, field
from typing import Any

LONGEST_NAME = 64
CUSTOM_INPUT = "input"


@dataclass(frozen=True, kw_only=True)
class ToolSpec:
    name: str
    """As people write it: `crm.find`."""
    description: str = ""
    parameters: dict[str, Any]
    """A JSON schema. A custom tool has one string, `input`."""
    returns: str = ""
    effect: str = "irreversible"
    custom: bool = False
    grammar: dict[str, str] | None = None
    defer: bool = False
    repeatable: bool = False
    timeout: float = 120
    has_preview: bool = False
    file: str = ""
    line: int = 0

    @property
    def namespace(self) -> str:
        return self.name.rpartition(".")[0]

    @property
    def member(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def full_description(self) -> str:
        return f"{self.description}\nReturns: {self.returns}".strip() if self.returns else self.description


@dataclass(frozen=True)
class Subjects:
    """What one call touches, for the rules to match. Paths are resolved and absolute."""

    paths: list[str] = field(default_factory=list)
    commands: list[str] = field(default_factory=list)
    urls: list[str] = field(default_factory=list)
    aliases: dict[str, str] = field(default_factory=dict)
    """The name that the model wrote for a path, where a link led elsewhere."""


def flat_name(name: str) -> str:
    """A name that every server accepts, also for one that a model invented."""
    flat = re.sub(r"[^A-Za-z0-9_-]", "_", name.replace(".", "__")) or "unnamed"
    if len(flat) > LONGEST_NAME:
        return f"{flat[: LONGEST_NAME - 9]}_{zlib.crc32(flat.encode()):08x}"
    return flat


def dotted_name(name: str, namespace: str = "") -> str:
    """The people's spelling of a name from the wire."""
    if "." in name:
        return name.removeprefix("functions.")
    if namespace and namespace not in (name, "functions") and not name.startswith(f"{namespace}__"):
        return f"{namespace}.{name}"
    return name.replace("__", ".", 1)
