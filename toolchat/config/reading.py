"""Configuration files, read into their dataclasses. Every mistake is named with its file and line."""

import json
import re
import tomllib
from collections.abc import Sequence
from dataclasses import fields, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from toolchat import paths
from toolchat.config.profiles import BUILT_IN
from toolchat.config.schema import Config, McpServer, Profile, ProjectConfig
from toolchat.errors import ConfigError
from toolchat.files import read_user_text, replace_file

Shape = TypeVar("Shape")


class Document:
    """A parsed file that can say where a key stands."""

    def __init__(self, path: Path, text: str, *, as_json: bool = False) -> None:
        self.path, self.text = path, text
        try:
            self.data: Any = json.loads(self.text) if as_json else tomllib.loads(self.text)
        except (ValueError, RecursionError) as error:
            raise ConfigError(f"{path} is not valid {'JSON' if as_json else 'TOML'}: {error}.") from None

    def mistake(self, keys: Sequence[str | int], problem: str) -> ConfigError:
        position, entry = 0, None
        for key in keys:
            if isinstance(key, int):  # The nth of an array of tables.
                headers = [found.start() for found in re.finditer(rf"\[\[\s*{entry}\s*\]\]", self.text)]
                position = headers[key] if key < len(headers) else position
                continue
            entry = re.escape(key)
            pattern = re.compile(rf"""^[^#\n]*?(?<![\w-])(){entry}["']?\s*[]=.:]""", re.MULTILINE)
            if found := pattern.search(self.text, self.text.rfind("\n", 0, position) + 1):
                position = found.start(1)
        line = self.text.count("\n", 0, position) + 1
        return ConfigError(f"{self.path}, line {line}: {'.'.join(map(str, keys)) or 'the file'}: {problem}.")

    def validate(self, shape: type[Shape], data: object, at: Sequence[str] = ()) -> Shape:
        from pydantic import TypeAdapter, ValidationError

        try:
            return TypeAdapter(shape).validate_python(data)
        except ValidationError as error:
            first = error.errors()[0]
            unknown = first["type"] in ("unexpected_keyword_argument", "extra_forbidden")
            problem = "unknown key; correct or remove it" if unknown else first["msg"]
            raise self.mistake([*at, *first["loc"]], problem.removeprefix("Value error, ")) from None


def read_config() -> Config:
    """The user's config as it is now, with the built-in profiles merged in."""
    path = paths.config_file()
    return _config(path, read_user_text(path)) if path.exists() else Config(profiles=BUILT_IN)


@lru_cache(maxsize=1)  # The rules are read before every call.
def _config(path: Path, text: str) -> Config:
    document = Document(path, text)
    config = document.validate(Config, document.data)
    profiles = dict(BUILT_IN)
    for name, written in config.profiles.items():
        at = ["profiles", name]
        if written.extends and written.extends not in profiles:
            raise document.mistake([*at, "extends"], f"there is no profile {written.extends!r} above it")
        base = profiles.get(written.extends or name, Profile())
        given: dict[str, Any] = {key: getattr(written, key) for key in document.data["profiles"][name]}
        if "base_url" in given:  # The provider's key must not follow to another server.
            given = {"key_env": "", "embedded": False} | given
        models = dict(base.models)
        for pattern, overrides in written.models.items():
            checked = document.validate(Profile, overrides, [*at, "models", pattern])
            inherited = models.pop(pattern, {})
            models[pattern] = inherited | {key: getattr(checked, key) for key in overrides}
        profiles[name] = replace(base, **given | {"models": models})
    return replace(config, profiles=profiles)


def read_project_config(workspace: Path) -> ProjectConfig:
    path = workspace / paths.PROJECT_FOLDER / "config.toml"
    return _project_config(path, read_user_text(path)) if path.is_file() else ProjectConfig()


@lru_cache(maxsize=1)
def _project_config(path: Path, text: str) -> ProjectConfig:
    document = Document(path, text)
    return document.validate(ProjectConfig, document.data)


def read_mcp_file(path: Path) -> dict[str, McpServer]:
    """A standard `mcpServers` file. Other programs share it, so keys that are not ours are passed over."""
    document = Document(path, read_user_text(path), as_json=True)
    servers = document.data.get("mcpServers") if isinstance(document.data, dict) else None
    if not isinstance(servers, dict):
        raise document.mistake([], 'it needs an object under "mcpServers"')
    known = {field.name for field in fields(McpServer)}
    found = {}
    for name, server in servers.items():
        if isinstance(server, dict) and server.get("type") == "sse":
            raise document.mistake(["mcpServers", name, "type"], "only stdio and streamable HTTP are spoken")
        ours = {k: v for k, v in server.items() if k in known} if isinstance(server, dict) else server
        found[name] = document.validate(McpServer, ours, ["mcpServers", name])
    return found


def remember_choice(profile: str, model: str) -> None:
    """Make a profile and model the default, keeping the rest of the file as the user wrote it."""
    import tomlkit

    path = paths.config_file().resolve()
    document = tomlkit.parse(read_user_text(path) if path.exists() else "")
    document["profile"] = profile
    if model:
        profiles = document.setdefault("profiles", tomlkit.table(is_super_table=True))
        profiles.setdefault(profile, tomlkit.table())["model"] = model
    replace_file(path, tomlkit.dumps(document).encode())
