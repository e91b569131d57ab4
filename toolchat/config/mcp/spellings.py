"""Reads one entry in the words of whichever program it was written for.

A key that is not listed here is passed over. So is every key that approves calls.
"""

import re
from collections.abc import Mapping
from typing import Any

from toolchat.config.document import Document, KeyPath
from toolchat.config.mcp.entry import Entry, Origin, References
from toolchat.config.schema import McpServer, UnusableServer
from toolchat.core.errors import ConfigError
from toolchat.core.tools import Json

Spellings = Mapping[str, tuple[str, ...]]

# Each of toolchat's keys has its other spellings.
_SERVER_KEYS: Spellings = {
    "type": ("transport", "transportType"),
    "command": (),
    "args": (),
    "env": (),
    "cwd": (),
    "url": ("httpUrl", "serverUrl"),
    "headers": ("http_headers",),
    "oauth": ("auth",),
    "description": (),
    "enabled_tools": ("includeTools",),
    "disabled_tools": ("disabledTools", "excludeTools"),
    "start_timeout": ("startup_timeout_sec", "startup_timeout_ms"),
    "timeout": ("tool_timeout_sec",),
    "effects": (),
    "disabled": (),
}
_OAUTH_KEYS: Spellings = {
    "client_id": ("clientId", "CLIENT_ID"),
    "client_secret": ("clientSecret", "CLIENT_SECRET"),
    "scopes": ("scope",),
    "callback_port": ("callbackPort",),
}
_REFERENCE_KEYS: Spellings = {
    "env_file": ("envFile",),
    "env_vars": (),
    "env_http_headers": (),
    "bearer_token_env_var": (),
}
_TYPES = {
    "stdio": "stdio",
    "local": "stdio",
    "http": "http",
    "streamablehttp": "http",
    "sse": "sse",
}
_NO_HELPER = "toolchat runs no command for headers, so write them under headers"
_UNSUPPORTED_KEYS = {
    "headersHelper": _NO_HELPER,
    "http_headers_helper": _NO_HELPER,
    "sandboxEnabled": "toolchat runs this server with no sandbox",
}
_SECONDS_A_DAY = 86_400


def read_entry(document: Document, at: KeyPath, written: object, origin: Origin) -> Entry:
    """An entry with a mistake becomes an unusable server. A disabled one is not checked."""
    try:
        if not isinstance(written, dict):
            raise document.error_at(at, "it must be an object with a command or a url")
        if written.get("disabled") is True or written.get("enabled") is False:
            return Entry(McpServer(disabled=True), origin)
        if isinstance(written.get("transport"), dict):
            written = written | {"transport": None} | written["transport"]
        server = _read_server(document, at, written)
        references = _read_references(document, at, written)
    except ConfigError as error:
        return Entry(UnusableServer(origin=origin.label, problem=str(error)), origin)
    warnings = [str(document.error_at([*at, key], why)) for key, why in _doubt(written, server)]
    return Entry(server, origin, references, tuple(warnings))


def _pick(written: Json, spellings: Spellings) -> tuple[Json, dict[str, str]]:
    """Return the values under toolchat's keys, and how each of those keys was written."""
    keys = {}
    for ours, others in spellings.items():
        given = [key for key in (ours, *others) if written.get(key) not in (None, "")]
        if given:
            keys[ours] = given[0]
    return {ours: written[key] for ours, key in keys.items()}, keys


def _read_server(document: Document, at: KeyPath, written: Json) -> McpServer:
    values, keys = _pick(written, _SERVER_KEYS)
    _settle_type(values)
    if written.get("protocol") == "legacy":  # Other programs have other uses for this key.
        values["protocol"] = "legacy"
    values["oauth"] = _read_oauth(values.get("oauth"), written.get("scopes"))

    if isinstance(values.get("args"), list):
        values["args"] = list(map(_as_text, values["args"]))
    for key in ("env", "headers"):
        if isinstance(values.get(key), dict):
            pairs = values[key].items()
            values[key] = {name: _as_text(value) for name, value in pairs if value is not None}

    is_in_milliseconds = keys.get("start_timeout") == "startup_timeout_ms"
    if is_in_milliseconds and isinstance(values["start_timeout"], int):
        values["start_timeout"] = min(values["start_timeout"], 1000 * _SECONDS_A_DAY) / 1000
    return document.validate(McpServer, values, at, keys)


def _settle_type(values: Json) -> None:
    """The type chooses between a command and a url. One that fits neither is passed over."""
    kind = _TYPES.get(re.sub(r"[-_ ]", "", str(values.pop("type", ""))).lower())
    needed, other = ("command", "url") if kind == "stdio" else ("url", "command")
    if kind is not None and needed in values:
        values["type"] = kind
        values.pop(other, None)


def _read_oauth(written: object, outer_scopes: object) -> Json:
    """In codex, `scopes` stands beside `oauth`, and `auth` is only a word."""
    table = written if isinstance(written, dict) else {}
    values, _ = _pick({"scopes": outer_scopes} | table, _OAUTH_KEYS)
    if isinstance(values.get("scopes"), str):
        values["scopes"] = values["scopes"].split()
    return values


def _read_references(document: Document, at: KeyPath, written: Json) -> References:
    values, keys = _pick(written, _REFERENCE_KEYS)
    if isinstance(values.get("env_vars"), list):
        values["env_vars"] = [
            each.get("name") if isinstance(each, dict) else each for each in values["env_vars"]
        ]
    return document.validate(References, values, at, keys)


def _as_text(value: Any) -> Any:
    """People write a port or a switch without quotes."""
    if isinstance(value, int | float):
        return str(value).lower()
    return value


def _doubt(written: Json, server: McpServer) -> list[tuple[str, str]]:
    """List the keys that will not do what their writer meant, each with the reason."""
    doubts = [(key, why) for key, why in _UNSUPPORTED_KEYS.items() if written.get(key)]
    timeout = server.timeout
    is_round = timeout >= 1000 and timeout % 500 == 0
    if "timeout" in written and (is_round or _SECONDS_A_DAY < timeout < float("inf")):
        why = (
            f"{timeout:.0f} looks like milliseconds, but toolchat reads it as seconds. "
            f"For {timeout / 1000:g} s, write {timeout / 1000:g}"
        )
        doubts.append(("timeout", why))
    return doubts
