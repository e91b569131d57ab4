"""Adds a stub to a file, and leaves the rest of the file as the user wrote it."""

import codecs
import re
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import Array

from toolchat.config.text_files import read_user_text
from toolchat.core.errors import ConfigError
from toolchat.gate.stubs.reading import Stub, StubFile
from toolchat.sdk.files import replace_file
from toolchat.util.text import to_json

_BARE_KEY = re.compile(r"[A-Za-z0-9_-]+")
_ESCAPE = re.compile(r"\\.")


def append_stub(path: Path, stub: Stub) -> None:
    """Raise ConfigError, and change nothing, if that cannot be done. This blocks on the disk."""
    try:
        saved = path.read_bytes() if path.exists() else b""
        text = read_user_text(path) if saved else ""
        expected = [*StubFile(path, text).stubs, stub]
        changed = _append(text, stub)
        if StubFile(path, changed).stubs != expected:
            raise ConfigError(f"{path} cannot be changed safely.")
        replace_file(path.resolve(), encode_like(saved, changed))
    except OSError as error:
        raise ConfigError(f"{path} cannot be written: {error.strerror}.") from None
    except TOMLKitError as error:
        raise ConfigError(f"{path} cannot be changed safely: {error}.") from None


def encode_like(saved: bytes, text: str) -> bytes:
    """Encode a file's new text with the line endings and the BOM that it had."""
    if b"\r\n" in saved:
        text = text.replace("\n", "\r\n")
    return text.encode("utf-8-sig" if saved.startswith(codecs.BOM_UTF8) else "utf-8")


def _append(text: str, stub: Stub) -> str:
    pairs = _write_pairs(stub)
    document = tomlkit.parse(text)
    entries = document.get("stub")
    if isinstance(entries, Array):  # TOML allows no `[[stub]]` after `stub = [...]`.
        entries.append(tomlkit.value(f"{{ {', '.join(pairs)} }}"))
        return tomlkit.dumps(document)
    earlier = [text.rstrip("\n"), ""] if text.strip() else []
    return "\n".join([*earlier, "[[stub]]", *pairs, ""])


def _write_pairs(stub: Stub) -> list[str]:
    pairs = [f"tool = {write_string(stub.tool)}"]
    if stub.arguments:
        try:
            arguments = write_value(stub.arguments)
        except ValueError:
            arguments = write_text(to_json(stub.arguments))
        pairs.append(f"arguments = {arguments}")
    key = "error" if stub.result.is_error else "result"
    return [*pairs, f"{key} = {write_text(stub.result.text)}"]


def write_value(value: Any) -> str:
    """tomlkit would round a long number, and write escapes that only TOML 1.1 has."""
    if value is None:
        raise ValueError("TOML has no null")
    if isinstance(value, str):
        return write_string(value)
    if isinstance(value, list):
        return f"[{', '.join(map(write_value, value))}]"
    if isinstance(value, dict):
        pairs = [f"{_write_key(key)} = {write_value(item)}" for key, item in value.items()]
        return f"{{ {', '.join(pairs)} }}" if pairs else "{}"
    return to_json(value)


def _write_key(key: str) -> str:
    return key if _BARE_KEY.fullmatch(key) else write_string(key)


def write_string(text: str) -> str:
    """A string of JSON is one of TOML too, but for this one character."""
    return to_json(text).replace("\x7f", "\\u007f")


def write_text(text: str) -> str:
    """Keep lines as lines, and JSON's quotes as they are, so that the file is easy to edit."""
    is_plain = text.replace("\n", "").isprintable()
    if "\n" not in text:
        is_literal = is_plain and '"' in text and "'" not in text
        return f"'{text}'" if is_literal else write_string(text)
    if is_plain and "'''" not in text:
        return f"'''\n{text}'''"
    lines = _ESCAPE.sub(lambda match: match[0].replace("\\n", "\n"), write_string(text))
    return f'"""\n{lines[1:-1]}"""'
