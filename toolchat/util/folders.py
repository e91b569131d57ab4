"""Where toolchat keeps its files."""

from dataclasses import dataclass
from pathlib import Path

import platformdirs

# A workspace's own plugins and config are in this folder.
PROJECT_FOLDER = ".toolchat"
PROJECT_CONFIG = f"{PROJECT_FOLDER}/config.toml"


@dataclass(frozen=True, kw_only=True)
class Folders:
    """One user's folders. None of them has to exist yet."""

    home: Path
    config: Path
    data: Path
    cache: Path

    @classmethod
    def of_current_user(cls) -> "Folders":
        return cls(
            home=Path.home(),
            config=platformdirs.user_config_path("toolchat", appauthor=False),
            data=platformdirs.user_data_path("toolchat", appauthor=False),
            cache=platformdirs.user_cache_path("toolchat", appauthor=False),
        )

    @property
    def config_file(self) -> Path:
        return self.config / "config.toml"

    @property
    def plugins(self) -> Path:
        return self.config / "tools"

    def ensure_data(self) -> Path:
        """Create the data folder if need be, make it private to the user, and return it."""
        self.data.mkdir(mode=0o700, parents=True, exist_ok=True)
        if self.data.stat().st_mode & 0o077:
            self.data.chmod(0o700)
        return self.data

    def abbreviate(self, path: Path | str) -> str:
        """Write a path as people do, with `~` for the home folder."""
        if Path(path).is_relative_to(self.home):
            return str("~" / Path(path).relative_to(self.home))
        return str(path)

    def expand(self, written: str) -> Path:
        """Read a path that may start with `~` or `~user`."""
        path = Path(written)
        if path.parts[:1] == ("~",):
            return self.home.joinpath(*path.parts[1:])
        return path.expanduser()


def shipped_tools_folder() -> Path:
    """Find the shipped plugins, which are inside the package in a wheel and beside it otherwise."""
    package = Path(__file__).resolve().parent.parent
    in_wheel = package / "_bundled_tools"
    if in_wheel.is_dir():
        return in_wheel
    return package.parent / "tools"
