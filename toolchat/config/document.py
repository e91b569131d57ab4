"""A TOML or JSON file that the user wrote, which can name the line of each mistake."""

import json
import re
import tomllib
from collections.abc import Sequence
from dataclasses import fields, is_dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal, TypeVar

from toolchat.core.errors import ConfigError

Shape = TypeVar("Shape")

# The way to a value: the names of tables and keys, and positions in arrays.
KeyPath = Sequence[str | int]


class Document:
    """A parsed file. Creating one raises ConfigError if the text has a syntax error."""

    def __init__(self, path: Path, text: str, syntax: Literal["TOML", "JSON"] = "TOML") -> None:
        self._path = path
        self._text = text
        parse = json.loads if syntax == "JSON" else tomllib.loads
        try:
            self.data: Any = parse(text)
        except (ValueError, RecursionError) as error:
            raise ConfigError(f"{path} is not valid {syntax}: {error}.") from None

    def validate(self, shape: type[Shape], data: object, at: KeyPath = ()) -> Shape:
        """Turn `data`, which is the part of the document at `at`, into a dataclass."""
        from pydantic import TypeAdapter, ValidationError

        try:
            return TypeAdapter(shape).validate_python(data)
        except ValidationError as error:
            first = error.errors()[0]
        if first["type"] in ("unexpected_keyword_argument", "extra_forbidden"):
            problem = _describe_unknown_key(shape, first["loc"])
        else:
            problem = first["msg"].removeprefix("Value error, ")
        raise self.error_at([*at, *first["loc"]], problem)

    def error_at(self, keys: KeyPath, problem: str, item: str = "") -> ConfigError:
        """Make the error for a wrong value, or for an item of it, with its file and line."""
        offset = self._offset_of(keys)
        offset = max(offset, self._text.find(item, offset))
        line = self._text.count("\n", 0, offset) + 1
        subject = ".".join(map(str, keys)) or "the file"
        return ConfigError(f"{self._path}, line {line}: {subject}: {problem}.")

    def _offset_of(self, keys: KeyPath) -> int:
        """Look for each key after the one before it, since the parsers keep no positions."""
        offset = 0
        parent_key = ""
        for key in keys:
            if isinstance(key, int):
                found = self._find_array_table(parent_key, key)
            else:
                found = self._find_key(key, offset)
                parent_key = key
            if found is not None:
                offset = found
        return offset

    def _find_array_table(self, name: str, position: int) -> int | None:
        headers = list(re.finditer(rf"\[\[\s*{re.escape(name)}\s*\]\]", self._text))
        if position >= len(headers):
            return None
        return headers[position].start()

    def _find_key(self, key: str, offset: int) -> int | None:
        # A key is a whole word outside a comment, and one of `]`, `=`, `.` or `:` follows it.
        pattern = re.compile(
            rf"""^[^#\n]*?(?<![\w-])(?P<key>{re.escape(key)})["']?\s*[]=.:]""",
            re.MULTILINE,
        )
        line_start = self._text.rfind("\n", 0, offset) + 1
        match = pattern.search(self._text, line_start)
        if match is None:
            return None
        return match.start("key")


def _describe_unknown_key(shape: type, keys: KeyPath) -> str:
    known = [each.name for each in fields(shape)] if is_dataclass(shape) and len(keys) == 1 else []
    similar = get_close_matches(str(keys[-1]), known, n=1, cutoff=0.75)
    if similar:
        return f"unknown key; write {similar[0]}, or remove it"
    return "unknown key; correct or remove it"
