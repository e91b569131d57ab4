"""Reads the dotenv file whose variables go to the user's plugins and MCP servers."""

import io
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from toolchat.config.env_secrets import Secret, find_in_text, find_in_variable
from toolchat.config.text_files import read_user_text
from toolchat.core.errors import ConfigError
from toolchat.util.masking import Masker

MAX_FILE_BYTES = 256_000
# Linux starts no program that has a variable of 128 KiB.
MAX_VALUE_BYTES = 128_000

_NAME = re.compile(r"[^=\0]+")
_UP_TO_VALUE = re.compile(r"(?:export[ \t]+)?(?P<lead>[^=]*=[ \t]*(?P<quote>['\"]?))")
_COMMENTED_OUT = re.compile(r"^[ \t]*#[# \t]*((?:export[ \t]+)?\w+[ \t]*=.*)", re.MULTILINE)


@dataclass(frozen=True)
class _Assignment:
    name: str
    value: str
    """Its escapes are decoded, and its variables are not yet filled in."""
    line: int
    lead: str
    """This is the text from the name to the value's first character."""
    written: str
    """This is the value as the file spells it, without its quotes."""


@dataclass(frozen=True)
class _ParsedFile:
    assignments: list[_Assignment]
    malformed_lines: list[int]


def read_env_file(path: Path, masker: Masker) -> dict[str, str]:
    """Return the file's variables, and mask its secrets from now on. This blocks on the disk.

    A ConfigError names the line at fault, and never quotes a value.
    """
    text = _read_text(path)
    # This comes first, since a file with a mistake in it still holds its secrets.
    for secret in _find_written_secrets(text):
        secret.mask(masker, path.parent)

    parsed = _parse(text)
    if parsed.malformed_lines:
        raise ConfigError(
            f"{path}, line {parsed.malformed_lines[0]}: this is not NAME=value. "
            "Look for a missing = or a quote that is not closed."
        )

    variables: dict[str, str] = {}
    inherited = masker.list_inheritable()
    for assignment in parsed.assignments:
        try:
            value = _expand(assignment, variables, inherited)
        except ValueError as error:
            raise ConfigError(f"{path}, line {assignment.line}: {error}.") from None
        if value != assignment.value:
            for secret in find_in_variable(assignment.name, value):
                secret.mask(masker, path.parent)
        variables[assignment.name] = value
    return variables


def _read_text(path: Path) -> str:
    if path == Path(os.devnull):
        return ""
    if not os.path.exists(path):  # noqa: PTH110  Path.exists raises for some names.
        raise ConfigError(f"The env file {path} does not exist.")
    if not path.is_file():
        raise ConfigError(f"The env file {path} is not a regular file.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ConfigError(f"The env file {path} is past the limit of {MAX_FILE_BYTES // 1000} KB.")
    return read_user_text(path)


@lru_cache(maxsize=2)  # The file is read again before every turn.
def _parse(text: str) -> _ParsedFile:
    # `dotenv_values` would only log a malformed line, and would fill in from `os.environ`.
    from dotenv.parser import parse_stream

    assignments = []
    malformed_lines = []
    for binding in parse_stream(io.StringIO(text)):
        source = binding.original.string.lstrip()
        blank_lines = binding.original.string.removesuffix(source).count("\n")
        line = binding.original.line + blank_lines
        start = _UP_TO_VALUE.match(source)
        if binding.error or "\0" in source:
            malformed_lines.append(line)
        elif binding.key and binding.value is not None and start:
            if not _NAME.fullmatch(binding.key):
                malformed_lines.append(line)
            written = _cut_value(source[start.end() :], start["quote"]) or binding.value
            assignments.append(
                _Assignment(binding.key, binding.value, line, start["lead"], written)
            )
    return _ParsedFile(assignments, malformed_lines)


def _cut_value(rest: str, quote: str) -> str:
    """Return what stands before the closing quote. A value without quotes has no escapes."""
    inside = re.match(rf"(?:\\.|[^{quote}\\])*", rest, re.DOTALL) if quote else None
    return inside[0] if inside else ""


@lru_cache(maxsize=1)
def _find_written_secrets(text: str) -> set[Secret]:
    """Find the secrets in the whole text, where old ones are often kept in comments."""
    secrets = set(find_in_text(text))
    for assignment in _list_all_assignments(text):
        for value in {assignment.value, assignment.written}:
            secrets.update(find_in_variable(assignment.name, value, assignment.lead))
    return secrets


def _list_all_assignments(text: str) -> Iterator[_Assignment]:
    """Yield those in force, those in comments, and what can be made of malformed lines."""
    parsed = _parse(text)
    yield from parsed.assignments
    lines = text.split("\n")
    for number in parsed.malformed_lines:
        name, separator, value = lines[number - 1].partition("=")
        yield _Assignment(name, value.strip("'\" "), number, name + separator, value)
    for line in _COMMENTED_OUT.findall(text):
        yield from _parse.__wrapped__(line).assignments


def _expand(
    assignment: _Assignment,
    earlier: Mapping[str, str],
    inherited: Mapping[str, str | None],
) -> str:
    """Fill in `${NAME}` and `${NAME:-default}`, or raise ValueError with the reason."""
    from dotenv.variables import Literal, Variable, parse_variables

    is_literal = assignment.lead.endswith("'")
    atoms = [Literal(assignment.value)] if is_literal else parse_variables(assignment.value)
    parts = []
    size = 0
    for atom in atoms:
        if isinstance(atom, Variable):
            found = earlier.get(atom.name, inherited.get(atom.name, ""))
            if found is None and atom.default is None:
                raise ValueError(
                    f"{atom.name} holds an API key that toolchat keeps from tools. "
                    "To give it to them, write the key itself in this file"
                )
            part = found or atom.default or ""
        else:
            part = atom.resolve({})
        parts.append(part)
        size += len(os.fsencode(part))
        if size > MAX_VALUE_BYTES:
            raise ValueError(f"the value is past the limit of {MAX_VALUE_BYTES // 1000} KB")
    return "".join(parts)
