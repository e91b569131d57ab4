"""The environment variables that lead a program to the relay."""

import shlex
from collections.abc import Mapping

_RELAY_HOST = "127.0.0.1"
_PROXY_VARIABLES = ("http_proxy", "all_proxy")


def exempt_relay(variables: Mapping[str, str]) -> dict[str, str]:
    """Return the variables that keep a program's proxy from being asked for our loopback."""
    names = {name.lower() for name, value in variables.items() if value}
    if names.isdisjoint(_PROXY_VARIABLES):
        return {}

    either = variables.get("no_proxy") or variables.get("NO_PROXY", "")
    exempted = {}
    for name in ("no_proxy", "NO_PROXY"):  # Programs differ in which of them they read.
        hosts = variables.get(name, either).replace(",", " ").split()
        if hosts != ["*"] and _RELAY_HOST not in hosts:
            exempted[name] = ",".join([*hosts, _RELAY_HOST])
    return exempted


def write_exports(variables: Mapping[str, str]) -> str:
    return "\n".join(f"export {name}={shlex.quote(value)}" for name, value in variables.items())
