"""Remembers the theme that was chosen in the chat.

It is not written to config.toml, which may be read-only.
"""

import json
from contextlib import suppress
from pathlib import Path
from typing import get_args

from toolchat.config.schema import Theme
from toolchat.core.errors import ToolchatError
from toolchat.sdk.files import replace_file
from toolchat.util.folders import Folders

DEFAULT_THEME: Theme = "dark"


def read_theme(folders: Folders, configured: Theme | None) -> Theme:
    """Return the remembered theme, unless the config's has been changed since. This blocks."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        remembered = json.loads(_path(folders).read_bytes())
        theme: Theme = remembered["theme"]
        if theme in get_args(Theme) and remembered["configured"] == configured:
            return theme
    return configured or DEFAULT_THEME


def remember_theme(folders: Folders, theme: Theme | None, configured: Theme | None) -> None:
    """Keep a theme for later starts, or with None forget it. This blocks."""
    path = _path(folders)
    try:
        folders.ensure_data()
        replace_file(path, json.dumps({"theme": theme, "configured": configured}).encode())
    except OSError as error:
        raise ToolchatError(
            f"The theme holds until you quit, since {path} cannot be written: {error.strerror}."
        ) from None


def _path(folders: Folders) -> Path:
    return folders.data / "theme.json"
