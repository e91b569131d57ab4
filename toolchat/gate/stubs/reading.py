"""Reads a file of stubs."""

import tomllib
from dataclasses import dataclass, field
from datetime import date, time
from pathlib import Path
from typing import Any

from toolchat.config.document import Document
from toolchat.config.schema import NoUnknownKeys
from toolchat.core.approval import MadeUpResult
from toolchat.core.errors import ConfigError
from toolchat.core.tools import Json
from toolchat.sdk.exact_json import read_float, read_json
from toolchat.util.text import to_json


@dataclass(frozen=True)
class Stub:
    tool: str
    arguments: Json
    """A call must have these, and may have others besides."""
    result: MadeUpResult


@dataclass(frozen=True)
class _Entry(NoUnknownKeys):
    tool: str
    arguments: Any = field(default_factory=dict)
    result: Any = None
    error: Any = None


@dataclass(frozen=True)
class _Entries(NoUnknownKeys):
    stub: list[Any] = field(default_factory=list)


class StubFile:
    """Creating one raises ConfigError, with the line, for any mistake that the text alone shows."""

    def __init__(self, path: Path, text: str) -> None:
        self.document = Document(path, text)
        if not isinstance(self.document.data.get("stub", []), list):
            raise self.document.error_at(["stub"], "start each stub with a line [[stub]]")
        try:
            data = load_exactly(text)
            entries = self.document.validate(_Entries, data).stub
            self.stubs = [self._read_entry(*each) for each in enumerate(entries)]
        except RecursionError:
            raise ConfigError(f"{path} is nested too deeply.") from None

    def _read_entry(self, position: int, data: Any) -> Stub:
        at: list[str | int] = ["stub", position]
        if not isinstance(data, dict):
            raise self.document.error_at(at, "start each stub with a line [[stub]]")
        entry = self.document.validate(_Entry, data, at)
        if (entry.result is None) == (entry.error is None):
            raise self.document.error_at(at, "give it either `result` or `error`")

        key = "arguments"
        try:
            arguments = read_arguments(entry.arguments)
            key = "result" if entry.error is None else "error"
            result = MadeUpResult(read_result(data[key]), is_error=key == "error")
        except ValueError as error:
            raise self.document.error_at([*at, key], str(error)) from None
        return Stub(entry.tool, arguments, result)


class _NotFinite(str):
    """TOML's `inf` or `nan`, which waits to be refused with its line."""


def load_exactly(text: str) -> Json:
    """Parse valid TOML, and keep every digit of its numbers."""
    return tomllib.loads(text, parse_float=_read_toml_float)


def _read_toml_float(text: str) -> float | _NotFinite:
    if text.endswith(("inf", "nan")):
        return _NotFinite(text)
    return read_float(text.replace("_", "").removeprefix("+"))


def read_arguments(written: Any) -> Json:
    """TOML has no null, so the arguments may also be a string of JSON."""
    if isinstance(written, str):
        try:
            written = read_json(written)
        except ValueError:
            written = None
    if not isinstance(written, dict):
        raise ValueError('write a table, such as { id = "A1" }, or a JSON object in a string')
    to_json_data(written)
    return written


def read_result(value: Any) -> str:
    """Take text as it is, and write any other value as JSON."""
    data = to_json_data(value)
    return data if isinstance(data, str) else to_json(data)


def to_json_data(value: Any) -> Any:
    if isinstance(value, _NotFinite):
        raise ValueError(f"JSON has no {value}")
    if isinstance(value, date | time):
        return value.isoformat().replace("+00:00", "Z")
    if isinstance(value, dict):
        return {key: to_json_data(item) for key, item in value.items()}
    if isinstance(value, list):
        return [to_json_data(item) for item in value]
    return value
