"""Chooses where a program's requests go on to."""

from collections.abc import Mapping

from toolchat.config.address import list_base_urls
from toolchat.config.profiles import BUILT_IN
from toolchat.config.server import url_origin
from toolchat.core.errors import ConfigError
from toolchat.tap.options import Upstreams
from toolchat.util.urls import join_url, trim_base_url


def choose_upstreams(given: str | None, variables: Mapping[str, str]) -> Upstreams:
    """Take `--upstream`, else where the program would have gone by itself, or raise ConfigError."""
    if given is not None:
        try:
            base_url = list_base_urls(given)[0]
        except ConfigError as error:
            raise ConfigError(f"--upstream: {error}") from None
        return Upstreams(openai=base_url, anthropic=base_url)

    openai = _read_address("OPENAI_BASE_URL", variables) or BUILT_IN["openai"].base_url
    anthropic = BUILT_IN["anthropic"].base_url
    anthropic_root = _read_address("ANTHROPIC_BASE_URL", variables)
    if anthropic_root:
        anthropic = join_url(anthropic_root, "/v1")
    return Upstreams(openai=openai, anthropic=anthropic)


def _read_address(name: str, variables: Mapping[str, str]) -> str:
    address = trim_base_url(variables.get(name, ""))
    if not address:
        return ""
    try:
        url_origin(address)
    except ConfigError:
        # The value is not repeated, since it may hold a password.
        raise ConfigError(
            f"{name} holds no address that the relay can use. Mend it, or give --upstream."
        ) from None
    return address
