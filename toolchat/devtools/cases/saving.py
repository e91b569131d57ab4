"""Adds a case to a file, and leaves the rest as the user wrote it. Everything here blocks."""

import hashlib
import re
import tomllib
from base64 import b64decode
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from pathlib import Path
from typing import Any

from toolchat.config.document import Document
from toolchat.config.text_files import read_user_text
from toolchat.core.errors import ConfigError
from toolchat.core.events import Media
from toolchat.core.tools import Json, ToolSpec
from toolchat.devtools.cases.case import Case
from toolchat.devtools.cases.named_files import MAX_ATTACHMENT_BYTES, find_media_type
from toolchat.devtools.cases.text import write_case
from toolchat.gate.stubs.writing import encode_like
from toolchat.sdk.files import replace_file
from toolchat.util.text import repair_surrogates, to_json

_HEADER = re.compile(r"^[ \t]*\[\[[ \t]*case[ \t]*\]\]", re.MULTILINE)
# The comments and blank lines at the end of a case belong to the next one.
_TRAILER = re.compile(r"(?:^[ \t]*(?:#.*)?\n)*\Z", re.MULTILINE)
_MAX_STEM_CHARS = 40
_HELD_BY_SERVER = (
    "The server holds its history, so the case works only there, and while that lasts."
)
_FROZEN = (
    "Its tools are frozen in {}. To check today's, add --tools FILE.json, "
    "with definitions of the same names."
)


class NameTakenError(ConfigError):
    """The file has a case of the same name, which the user may want replaced."""


@dataclass(frozen=True)
class Saved:
    sources: list[str]
    """These are the `tools_from` of each of the file's cases that is offered loaded tools."""
    warnings: list[str]


def save_case(
    path: Path, case: Case, mask: Callable[[str], str], *, replaces: bool = False
) -> Saved:
    """Raise ConfigError, and change no case, if that cannot be done."""
    path = path.resolve()  # A check looks for the other files beside the target of a link.
    beside = _FilesBeside(path, mask)
    masked = _clean(replace(case, request=None, definitions=()), mask)
    masked = replace(masked, request=case.request, definitions=case.definitions)
    table = write_case(masked, beside.name_files(masked), beside.attach)
    try:
        saved = path.read_bytes() if path.exists() else b""
        text = read_user_text(path) if saved else ""
        changed, entries = _add(path, text, table, replaces=replaces)
        path.parent.mkdir(parents=True, exist_ok=True)
        beside.write()
        replace_file(path, encode_like(saved, changed))
    except OSError as error:
        raise ConfigError(f"{path} cannot be written: {error.strerror}.") from None

    if unused := beside.list_named(text) - beside.list_named(changed):
        beside.warnings.append(f"The file no longer uses {', '.join(sorted(unused))}.")
    sources = [str(each.get("tools_from", "")) for each in entries if "request" not in each]
    return Saved(sources, list(dict.fromkeys(beside.warnings)))


def _add(path: Path, text: str, table: str, *, replaces: bool) -> tuple[str, list[Json]]:
    """Return the new text and its cases, once it is certain that no other case has changed."""
    data = Document(path, text).data
    entries = data.get("case", [])
    is_list = isinstance(entries, list) and all(isinstance(each, dict) for each in entries)
    if data.keys() - {"case"} or not is_list:
        raise ConfigError(f"{path} is not a file of cases.")

    [new] = tomllib.loads(table)["case"]
    same = [at for at, each in enumerate(entries) if _title_of(each) == _title_of(new)]
    if same and not replaces:
        raise NameTakenError(f"{path.name} has a case of this name.")
    if same:
        expected = [*entries[: same[0]], new, *entries[same[0] + 1 :]]
        changed = _replace_table(text, same[0], table)
    else:
        expected = [*entries, new]
        changed = f"{text.rstrip()}\n\n{table}" if text.strip() else table
    try:
        is_sound = repr(tomllib.loads(changed)) == repr({"case": expected})  # nan is not nan.
    except tomllib.TOMLDecodeError:
        is_sound = False
    if not is_sound:
        raise ConfigError(f"{path} cannot be changed safely. Start each case with a line [[case]].")
    return changed, expected


def _title_of(entry: Json) -> object:
    return entry.get("name") or entry.get("prompt")


def _replace_table(text: str, position: int, table: str) -> str:
    starts = [*(header.start() for header in _HEADER.finditer(text)), len(text)]
    if position + 1 >= len(starts):
        return text
    start, end = starts[position : position + 2]
    trailer = _TRAILER.search(text[start:end])
    return text[:start] + table + (trailer[0] if trailer else "") + text[end:]


def _clean(value: Any, mask: Callable[[str], str]) -> Any:
    """Mask each text before it is escaped, which could hide a key from the masker."""
    if isinstance(value, str):
        return mask(repair_surrogates(value))
    if isinstance(value, dict):
        return {_clean(key, mask): _clean(each, mask) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_clean(each, mask) for each in value]
    if is_dataclass(value) and not isinstance(value, type | Media):
        cleaned = {each.name: _clean(getattr(value, each.name), mask) for each in fields(value)}
        return replace(value, **cleaned)
    return value


class _FilesBeside:
    """What TOML cannot hold well. A name has its content's hash, so no file is ever overwritten."""

    def __init__(self, path: Path, mask: Callable[[str], str]) -> None:
        self.warnings: list[str] = []
        self._folder = path.with_name(f"{path.stem}.files")
        self._mask = mask
        self._contents: dict[str, bytes] = {}

    def name_files(self, case: Case) -> dict[str, str]:
        if case.request is not None:
            if case.request.dialect.read_request(case.request.body).previous_reply:
                self.warnings.append(_HELD_BY_SERVER)
            # Named after a case about secrets, the file would itself be taken for one.
            name = self._add_json("request", case.request.body)
            keys = {"request": name, "api": case.request.dialect.name}
        elif case.definitions:
            name = self._add_json("tools", _list_entries(case.definitions))
            keys = {"definitions": name}
        else:
            return {}
        # The command that checks the case loads a file of definitions anew.
        if any(not spec.file for spec in case.declared_tools):
            self.warnings.append(_FROZEN.format(name))
        return keys

    def attach(self, media: Media) -> str | None:
        try:
            data = b64decode(media.base64)
        except ValueError:
            data = b""
        media_type = find_media_type(data)
        if media_type is None or len(data) > MAX_ATTACHMENT_BYTES:
            self.warnings.append(
                "An attachment is left out: it is no picture or PDF, or too large."
            )
            return None
        stem = Path(self._mask(media.name)).stem
        return self._add(stem, media_type.partition("/")[2], data)

    def _add_json(self, title: str, data: object) -> str:
        return self._add(title, "json", f"{to_json(_clean(data, self._mask), indent=2)}\n".encode())

    def _add(self, title: str, suffix: str, data: bytes) -> str:
        stem = "-".join(re.findall("[a-z0-9]+", title.lower()))[:_MAX_STEM_CHARS].strip("-")
        name = f"{stem or 'file'}-{hashlib.sha256(data).hexdigest()[:8]}.{suffix}"
        self._contents[name] = data
        return f"{self._folder.name}/{name}"

    def list_named(self, text: str) -> set[str]:
        return set(re.findall(rf"{re.escape(self._folder.name)}/[\w.-]+", text))

    def write(self) -> None:
        for name, data in self._contents.items():
            self._folder.mkdir(exist_ok=True)
            path = self._folder / name
            if path.exists() and path.read_bytes() != data:
                self.warnings.append(f"{name} has been edited since it was saved, and is kept.")
            else:
                replace_file(path, data)


def _list_entries(specs: Sequence[ToolSpec]) -> list[Json]:
    entries = []
    for spec in specs:
        declaration = spec.declaration
        assert declaration is not None
        entry = declaration.content
        if declaration.namespace:
            entry = {
                "type": "namespace",
                "name": declaration.namespace,
                "description": declaration.namespace_description,
                "tools": [entry],
            }
        entries.append(entry)
    return entries
