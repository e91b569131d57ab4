"""Changes single values in the user's config.toml, and keeps the rest as it was written."""

import tomllib
from collections.abc import Callable, Mapping, MutableMapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from toolchat.config.document import Document
from toolchat.config.text_files import read_user_text
from toolchat.core.errors import ConfigError
from toolchat.sdk.files import replace_file

# Each key is the way to a value, such as ("limits", "calls"). None removes the value.
Changes = Mapping[tuple[str, ...], str | int | None]

_Table = MutableMapping[str, Any]


def save_values(config_file: Path, changes: Changes) -> None:
    """Make all of the changes, or none and raise ConfigError. This blocks."""
    path = config_file.resolve()  # A link, as into a repository of dotfiles, stays a link.
    text = read_user_text(path) if path.exists() else ""
    changed_text = _change_text(path, text, changes)
    if changed_text == text:
        return

    try:
        if path.exists() and b"\r\n" in path.read_bytes():
            changed_text = changed_text.replace("\n", "\r\n")
        replace_file(path, changed_text.encode())
    except OSError as error:
        raise ConfigError(f"{path} cannot be written: {error.strerror}.") from None


def _change_text(path: Path, text: str, changes: Changes) -> str:
    import tomlkit
    from tomlkit.exceptions import TOMLKitError

    expected = Document(path, text).data
    _apply(path, expected, changes, dict)

    # Among dotted keys, tomlkit can put a new table's header above keys that are not the table's.
    # So what it writes is read back, and an inline table, which has no header, is tried next.
    for make_table in (dict, tomlkit.inline_table):
        with suppress(TOMLKitError, ValueError):
            document = tomlkit.parse(text)
            _apply(path, document, changes, make_table)
            changed_text = tomlkit.dumps(document)
            if tomllib.loads(changed_text) == expected:
                return changed_text
    names = ", ".join(".".join(keys) for keys in changes)
    raise ConfigError(f"{path} cannot be changed safely. Set {names} there yourself.")


def _apply(path: Path, root: _Table, changes: Changes, make_table: Callable[[], _Table]) -> None:
    for (*table_names, key), value in changes.items():
        table = root
        for name in table_names:
            if name not in table and value is not None:
                table[name] = make_table()
            table = table.get(name, {})
            if not isinstance(table, MutableMapping):
                raise ConfigError(f"{path} is left as it is, since its {name} is not a table.")

        if value is None:
            table.pop(key, None)
        else:
            table[key] = value
