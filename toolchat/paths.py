"""Where toolchat keeps things."""

from pathlib import Path

import platformdirs

PROJECT_FOLDER = ".toolchat"


def config_folder() -> Path:
    return platformdirs.user_config_path("toolchat", appauthor=False)


def config_file() -> Path:
    return config_folder() / "config.toml"


def cache_folder() -> Path:
    return platformdirs.user_cache_path("toolchat", appauthor=False)


def data_folder() -> Path:
    """Created on first use, and private to the user."""
    folder = platformdirs.user_data_path("toolchat", appauthor=False)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if folder.stat().st_mode & 0o077:
        folder.chmod(0o700)
    return folder


def shipped_tools() -> Path:
    package = Path(__file__).resolve().parent
    in_wheel = package / "_bundled_tools"
    return in_wheel if in_wheel.is_dir() else package.parent / "tools"


def from_home(path: Path | str) -> str:
    """A path as people write it."""
    path, home = Path(path), Path.home()
    return str("~" / path.relative_to(home)) if path.is_relative_to(home) else str(path)
