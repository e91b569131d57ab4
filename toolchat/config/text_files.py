"""Reads text files that the user wrote."""

from pathlib import Path

from toolchat.core.errors import ConfigError


def read_user_text(path: Path) -> str:
    """Read a UTF-8 file, with or without a BOM, and with any line endings."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ConfigError(
            f"{path}, line {line}: this is not UTF-8 text. Save the file as UTF-8."
        ) from None
    except OSError as error:
        raise ConfigError(f"{path} cannot be read: {error.strerror}.") from None
