"""Changes single values in the user's config.toml, and keeps the rest as it was written."""

from collections.abc import Mapping, MutableMapping
from pathlib import Path
from typing import Any

from toolchat.config.document import Document
from toolchat.config.text_files import read_user_text
from toolchat.core.errors import ConfigError
from toolchat.sdk.files import replace_file

# Each key is the way to a value, such as ("limits", "calls"). None removes the value.
Changes = Mapping[tuple[str, ...], str | int | None]


def save_values(config_file: Path, changes: Changes) -> None:
    """Make all of the changes, or none and raise ConfigError. This blocks."""
    import tomlkit

    path = config_file.resolve()  # A link, as into a repository of dotfiles, stays a link.
    text = read_user_text(path) if path.exists() else ""
    Document(path, text)  # This names the line of a syntax error.

    document = tomlkit.parse(text)
    for keys, value in changes.items():
        _change_value(path, document, keys, value)
    changed_text = tomlkit.dumps(document)
    if changed_text == text:
        return

    try:
        if path.exists() and b"\r\n" in path.read_bytes():
            changed_text = changed_text.replace("\n", "\r\n")
        replace_file(path, changed_text.encode())
    except OSError as error:
        raise ConfigError(f"{path} cannot be written: {error.strerror}.") from None


def _change_value(
    path: Path,
    table: MutableMapping[str, Any],
    keys: tuple[str, ...],
    value: str | int | None,
) -> None:
    import tomlkit
    from tomlkit.items import InlineTable

    *table_names, key = keys
    for name in table_names:
        if name not in table:
            if value is None:
                return
            table[name] = tomlkit.inline_table() if isinstance(table, InlineTable) else {}
        table = table[name]
        if not isinstance(table, MutableMapping):
            raise ConfigError(f"{path} is left as it is, since its {name} is not a table.")

    if value is None:
        table.pop(key, None)
    else:
        table[key] = value
