"""A TOML or JSON file that the user wrote, which can name the line of each mistake."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import fields, is_dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal, TypeVar, cast

from toolchat.core.errors import ConfigError

Shape = TypeVar("Shape")

# The way to a value: the names of tables and keys, and positions in arrays.
KeyPath = Sequence[str | int]

# Finding a mistake's line takes a pass over the text, and each server's entry can have a mistake.
MAX_SEARCHED_CHARS = 5_000_000


class Document:
    """A parsed file. Creating one raises ConfigError if the text has a syntax error."""

    def __init__(self, path: Path, text: str, syntax: Literal["TOML", "JSON"] = "TOML") -> None:
        self.path = path
        self._text = text
        self._searched_chars = 0
        parse = _parse_json if syntax == "JSON" else _parse_toml
        try:
            self.data: Any = parse(text)
        except (ValueError, RecursionError) as error:
            raise ConfigError(f"{path} is not valid {syntax}: {error}.") from None

    def validate(
        self,
        shape: type[Shape],
        data: object,
        at: KeyPath = (),
        written_keys: Mapping[Any, str] | None = None,
    ) -> Shape:
        """Turn `data`, which is the part of the document at `at`, into a dataclass.

        `written_keys` has the file's own spelling of each key that `data` spells otherwise.
        """
        from pydantic import ValidationError

        try:
            return cast(Shape, _find_validator(cast(Any, shape))(data))
        except ValidationError as error:
            first = error.errors()[0]
        if first["type"] in ("unexpected_keyword_argument", "extra_forbidden"):
            problem = _describe_unknown_key(shape, first["loc"])
        else:
            problem = first["msg"].removeprefix("Value error, ")
        keys = list(first["loc"])
        if keys and written_keys:
            keys[0] = written_keys.get(keys[0], keys[0])
        raise self.error_at([*at, *keys], problem)

    def error_at(self, keys: KeyPath, problem: str, item: str = "") -> ConfigError:
        """Make the error for a wrong value, or for an item of it, with its file and line."""
        subject = ".".join(map(str, keys)) or "the file"
        if self._searched_chars > MAX_SEARCHED_CHARS:
            return ConfigError(f"{self.path}: {subject}: {problem}.")
        self._searched_chars += len(self._text)
        offset = self._offset_of(keys)
        offset = max(offset, self._text.find(item, offset))
        line = self._text.count("\n", 0, offset) + 1
        return ConfigError(f"{self.path}, line {line}: {subject}: {problem}.")

    def _offset_of(self, keys: KeyPath) -> int:
        """Look for each key after the one before it, since the parsers keep no positions."""
        offset = 0
        parent_key = ""
        for key in keys:
            if isinstance(key, int):
                found = self._find_array_table(parent_key, key, offset)
            else:
                found = self._find_key(key, offset)
                parent_key = key
            if found is not None:
                offset = found
        return offset

    def _find_array_table(self, name: str, position: int, offset: int) -> int | None:
        line_start = self._text.rfind("\n", 0, offset) + 1
        inner = re.compile(rf"[ \t]*\[\[[\w. -]+\.\s*{re.escape(name)}\s*\]\]")
        if inner.match(self._text, line_start):  # These are counted from their own parent on.
            headers = list(inner.finditer(self._text, line_start))
        else:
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


def _parse_toml(text: str) -> Any:
    import tomllib  # Many users have no config.

    return tomllib.loads(text)


def _parse_json(text: str) -> Any:
    """Read JSON as editors do, with comments and trailing commas, or raise ValueError."""
    if not text.strip():
        raise ValueError("it is empty")
    with suppress(ValueError, RecursionError):
        return json.loads(text)

    import pyjson5

    try:
        return pyjson5.decode(text)
    except pyjson5.Json5NestingTooDeep:
        raise ValueError("it is nested too deeply") from None
    except pyjson5.Json5DecoderException as error:
        # Its message is written for programmers, and its arguments hold the file's values.
        near = re.search(r"near (\d+)", str(error.message))
        line = text.count("\n", 0, max(0, int(near[1]) - 1) if near else len(text)) + 1
        if isinstance(error, pyjson5.Json5EOF):
            raise ValueError(f"what starts in line {line} is not closed") from None
        raise ValueError(f"look for a missing comma, quote or bracket near line {line}") from None


@cache  # Making one takes milliseconds, and a file can have many entries.
def _find_validator(shape: Any) -> Callable[[object], object]:
    from pydantic import TypeAdapter

    return TypeAdapter(shape).validate_python


def _describe_unknown_key(shape: type, keys: KeyPath) -> str:
    from difflib import get_close_matches

    known = [each.name for each in fields(shape)] if is_dataclass(shape) and len(keys) == 1 else []
    similar = get_close_matches(str(keys[-1]), known, n=1, cutoff=0.75)
    if similar:
        return f"unknown key; write {similar[0]}, or remove it"
    return "unknown key; correct or remove it"
