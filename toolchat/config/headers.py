"""A profile's own HTTP headers: what they may hold, where they may go, and their secrets."""

import re
from collections.abc import Mapping
from dataclasses import replace

from toolchat.config.schema import Profile
from toolchat.core.errors import ConfigError
from toolchat.util.environment import Environment
from toolchat.util.masking import is_secret_name
from toolchat.util.urls import is_same_origin, list_query_secrets

# A variable in a header that is named like a key is no placeholder, so a shorter value counts.
MIN_VARIABLE_KEY_CHARS = 8

_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_VALUE = re.compile(r"[\t -~]*")
_VARIABLE = re.compile(r"\$\$|\$(?P<bare>[A-Za-z_]\w*)|\$\{(?P<braced>[A-Za-z_]\w*)\}", re.ASCII)
_FRAMING_HEADERS = ("content-length", "transfer-encoding")


def find_header_mistake(name: str, value: str) -> str | None:
    """Say what is wrong with a header as it is written. The value is never repeated."""
    if not _NAME.fullmatch(name):
        return "a header's name may hold only letters, digits and marks such as -"
    if name.lower() in _FRAMING_HEADERS:
        return "toolchat sets this header itself; remove it"
    if not _VALUE.fullmatch(value):
        return "a header's value may hold no line break and no non-ASCII character"
    if "${" in _VARIABLE.sub("", value):
        return "write a variable as $NAME or ${NAME}, and a dollar sign as $$"
    return None


def expand_headers(headers: Mapping[str, str], variables: Mapping[str, str]) -> dict[str, str]:
    """Fill in `$NAME`, `${NAME}` and `$$`, or raise ConfigError without showing any value."""
    return {name: _expand(name, value, variables) for name, value in headers.items()}


def _expand(header: str, written: str, variables: Mapping[str, str]) -> str:
    def look_up(match: re.Match[str]) -> str:
        variable = match["bare"] or match["braced"]
        if variable is None:
            return "$"
        value = variables.get(variable, "").strip()
        if not value:
            raise ConfigError(
                f"The profile's header {header} needs the variable {variable}, which is not set. "
                "Set it, or write $$ in the config for a dollar sign."
            )
        if not _VALUE.fullmatch(value):
            raise ConfigError(
                f"The variable {variable} holds a line break or a non-ASCII character, "
                f"so it cannot go into the header {header}. Correct it."
            )
        return value

    return _VARIABLE.sub(look_up, written).strip()


def mask_secrets(profile: Profile, environment: Environment) -> None:
    """From now on, mask the secrets in a profile's headers and in its base URL's query."""
    for secret in list_query_secrets(profile.base_url):
        environment.masker.add(secret)

    tables = [profile.headers, *(each.get("headers", {}) for each in profile.models.values())]
    for headers in tables:
        for name, written in headers.items():
            _mask_header(name, written, environment)


def _mask_header(name: str, written: str, environment: Environment) -> None:
    masker = environment.masker
    found = (match["bare"] or match["braced"] for match in _VARIABLE.finditer(written))
    variables = [variable for variable in found if variable]
    for variable in variables:
        value = environment.variables.get(variable, "").strip()
        if is_secret_name(name) or is_secret_name(variable):
            masker.add_variables([variable])
            masker.add(value, MIN_VARIABLE_KEY_CHARS)
        else:
            masker.add(value)

    if is_secret_name(name) and not variables:
        value = written.replace("$$", "$").strip()
        masker.add(value)
        # A server may repeat the key without a scheme such as "Bearer".
        masker.add(value.rpartition(" ")[2])


def move_profile(profile: Profile, base_url: str) -> Profile:
    """Point a profile at a base URL. Its headers stay behind if that is another server's."""
    if is_same_origin(profile.base_url, base_url):
        return replace(profile, base_url=base_url)
    models = {
        pattern: {key: value for key, value in overrides.items() if key != "headers"}
        for pattern, overrides in profile.models.items()
    }
    return replace(profile, base_url=base_url, headers={}, models=models)
