"""Reads the user's config, and checks what a project's config shares with it."""

from dataclasses import fields, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar, cast

from toolchat.config.document import Document, KeyPath
from toolchat.config.exact import build_exactly
from toolchat.config.headers import find_header_mistake, move_profile
from toolchat.config.profiles import BUILT_IN
from toolchat.config.schema import CommonConfig, Config, McpServer, Profile, UnusableServer
from toolchat.config.text_files import read_user_text
from toolchat.core.errors import ConfigError
from toolchat.util.folders import PROJECT_CONFIG

# Configs that are older than this built-in profile may have their own of the same name.
_ANTHROPIC = "anthropic"
_PROJECT_KEYS = ("tools", "python", "env_file")

Shape = TypeVar("Shape", bound=CommonConfig)
Table = TypeVar("Table")


def read_user_config(path: Path) -> Config:
    """Read the user's config as it is now, with the built-in profiles merged in. This blocks."""
    if not path.exists():
        return Config(profiles=BUILT_IN)
    return _parse_user_config(path, read_user_text(path))


def list_written_profiles(path: Path) -> list[str]:
    """Name the profiles that have a table in the user's config. This blocks."""
    profiles = read_user_config(path).profiles
    return [name for name, profile in profiles.items() if profile is not BUILT_IN.get(name)]


@lru_cache(maxsize=1)  # The rules are read again for every call.
def _parse_user_config(path: Path, text: str) -> Config:
    document = Document(path, text)
    for key in _PROJECT_KEYS:
        if key in document.data:
            raise document.error_at([key], f"this belongs in a workspace's {PROJECT_CONFIG}")
    config = validate_config(document, Config)
    if config.allow or config.deny:
        from toolchat.config.rules import check_user_rules

        check_user_rules(document, config)
    for name, limit in vars(config.limits).items():
        if limit < 1:
            raise document.error_at(["limits", name], "it must be at least 1")
    return replace(config, profiles=_merge_profiles(document, config.profiles))


def _merge_profiles(document: Document, written_profiles: dict[str, Profile]) -> dict[str, Profile]:
    """Add the user's profiles to the built-in ones. Of those with a key, the first is chosen."""
    profiles = dict(BUILT_IN)
    for name, written in written_profiles.items():
        if written.extends and written.extends not in profiles:
            problem = f"there is no profile {written.extends!r} above it"
            raise document.error_at(["profiles", name, "extends"], problem)
        if name == _ANTHROPIC and _is_users_own_anthropic(written):
            del profiles[name]
        base = profiles.get(written.extends or name, Profile())
        profiles[name] = _extend_profile(document, name, written, base)

    # ANTHROPIC_API_KEY is often set for other programs, and must not take over an older config.
    has_own_anthropic = _is_users_own_anthropic(written_profiles.get(_ANTHROPIC, Profile()))
    if not has_own_anthropic and any(profiles[name].key_env for name in written_profiles):
        profiles[_ANTHROPIC] = profiles.pop(_ANTHROPIC)
    return profiles


def _is_users_own_anthropic(written: Profile) -> bool:
    """Tell whether `[profiles.anthropic]` only shares its name with the built-in profile."""
    if written.extends:
        return written.extends != _ANTHROPIC
    return bool(written.base_url) and written.api != "messages"


def _extend_profile(document: Document, name: str, written: Profile, base: Profile) -> Profile:
    """Lay the keys that the user wrote over a base profile."""
    changes = _written_fields(written, document.data["profiles"][name])
    # A provider's key and headers must not follow the profile to another server.
    if "base_url" in changes:
        base = move_profile(base, written.base_url)
        changes.setdefault("key_env", "")
        changes.setdefault("embedded", False)
    _check_connection(document, ["profiles", name], changes, base.base_url)

    # The user's patterns move to the end, where they win over the built-in ones.
    models = dict(base.models)
    for pattern, table in written.models.items():
        at = ["profiles", name, "models", pattern]
        overrides = _validate(document, Profile, table, at)
        model_changes = _written_fields(overrides, table)
        _check_connection(document, at, model_changes, base.base_url)
        inherited = models.pop(pattern, {})
        models[pattern] = inherited | model_changes
    changes["models"] = models
    return replace(base, **changes)


def _check_connection(
    document: Document,
    at: KeyPath,
    written: dict[str, Any],
    base_url: str,
) -> None:
    """Raise ConfigError for a timeout or a header that no request could use."""
    # This form of the comparison refuses `nan` too.
    if "timeout" in written and not written["timeout"] > 0:
        problem = "it must be a number of seconds above 0, or inf to wait for ever"
        raise document.error_at([*at, "timeout"], problem)

    headers = written.get("headers", {})
    if headers and not base_url:
        problem = "headers go only to a profile's own server, so give the profile a base_url"
        raise document.error_at([*at, "headers"], problem)
    for name, value in headers.items():
        mistake = find_header_mistake(name, value)
        if mistake is not None:
            raise document.error_at([*at, "headers", name], mistake)


def _written_fields(profile: Profile, table: dict[str, Any]) -> dict[str, Any]:
    return {key: getattr(profile, key) for key in table}


def validate_config(document: Document, shape: type[Shape]) -> Shape:
    """Raise ConfigError for a mistake, unless it need cost only one MCP server."""
    tables = document.data.get("mcp", {})
    if not isinstance(tables, dict):
        raise document.error_at(["mcp"], "write a table [mcp.NAME] for each server")
    config = _validate(document, shape, document.data | {"mcp": {}})
    settings = {each.name for each in fields(shape)}
    servers: dict[str, McpServer | UnusableServer] = {}
    for name, table in tables.items():
        try:
            servers[name] = _validate(document, McpServer, table, ["mcp", name])
        except ConfigError as error:
            # A line that is added at the end of the file, such as `deny`, lands in the last table.
            if not isinstance(table, dict) or any(key.lower() in settings for key in table):
                raise
            servers[name] = UnusableServer(origin=str(document.path), problem=str(error))
    return replace(config, mcp=servers)


def _validate(document: Document, shape: type[Table], data: object, at: KeyPath = ()) -> Table:
    try:
        return cast(Table, build_exactly(shape, data))
    except ValueError:
        return document.validate(shape, data, at)


def list_server_mistakes(config: CommonConfig) -> list[str]:
    return [each.problem for each in config.mcp.values() if isinstance(each, UnusableServer)]
