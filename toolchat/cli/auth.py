"""`toolchat auth`."""

import sys
from typing import TYPE_CHECKING, Any

import click

from toolchat.cli.command import Group
from toolchat.cli.login import login, logout
from toolchat.cli.options import address_options, current_environment, load_settings
from toolchat.cli.output import print_error, print_result
from toolchat.cli.streams import read_piped_text
from toolchat.config.schema import Config
from toolchat.core.errors import ConfigError

if TYPE_CHECKING:
    from toolchat.providers.credentials import Credentials, Slot

_NO_ARGUMENTS = (
    "Name the server with --profile or --base-url. A key is read from a prompt or a pipe."
)

_secret_option = click.option(
    "--secret",
    metavar="NAMESPACE.NAME",
    help="A plugin's secret, in place of a server's key.",
)


@click.group(cls=Group)
def auth() -> None:
    """Store keys, and sign in to MCP servers."""


# An extra word may well be the key, so the error must not repeat it.
@auth.command("set", too_many_words=_NO_ARGUMENTS)
@_secret_option
@address_options
def set_key(secret: str | None, **options: Any) -> None:
    """Store a key in the system keyring, from a prompt or a pipe."""
    from toolchat.providers.credentials import check_key

    credentials, slot = _find_slot(secret, options)
    if sys.stdin.isatty():
        typed = click.prompt(f"Key for {slot.account}", hide_input=True, err=True)
    else:
        typed = read_piped_text()
    value = typed.removeprefix("\ufeff").strip()

    if not value:
        raise ConfigError("The key is empty. Paste it at the prompt, or pipe it in.")
    if not secret:  # A secret goes into no header, so it can be any text.
        check_key(value, "the input")
    credentials.store(slot, value, on_wait=print_error)
    print_result(f"Stored for {slot.account}.")


@auth.command(too_many_words=_NO_ARGUMENTS)
@_secret_option
@address_options
def status(secret: str | None, **options: Any) -> None:
    """Say where a key comes from, without showing it."""
    credentials, slot = _find_slot(secret, options)
    server = load_settings(options).server
    if server is not None and not secret:
        key = credentials.find_key(server, at_launch=True, on_wait=print_error)
        source = key.source
        is_set = bool(key.value)
    else:
        secret_source = credentials.secret_source(slot, on_wait=print_error)
        source = secret_source or "none"
        is_set = secret_source is not None

    if is_set:
        print_result(f"{slot.account}: {source}")
    else:
        print_result(f"{slot.account}: {source}. {slot.variable} can give it.")


@auth.command(too_many_words=_NO_ARGUMENTS)
@_secret_option
@address_options
def remove(secret: str | None, **options: Any) -> None:
    """Remove a key from the keyring."""
    credentials, slot = _find_slot(secret, options)
    if credentials.remove(slot, on_wait=print_error):
        print_result(f"Removed {slot.account}.")
    else:
        print_result(f"Nothing was stored for {slot.account}.")


auth.add_command(login)
auth.add_command(logout)


def _find_slot(secret: str | None, options: dict[str, Any]) -> tuple["Credentials", "Slot"]:
    """Find the keyring entry that the options mean, with the means to reach it."""
    from toolchat.providers.credentials import Credentials, Keyring

    if secret:  # A secret needs no config, so a mistake in one is not in its way.
        credentials = Credentials(Config(), current_environment(), Keyring())
        return credentials, credentials.secret_slot(secret)

    settings = load_settings(options)
    if settings.server is None or settings.server.profile.embedded:
        raise ConfigError(
            "Say whose key this is, with --profile or --base-url. The local profile needs none."
        )
    credentials = Credentials(settings.config, settings.environment, Keyring())
    return credentials, credentials.key_slot(settings.server)
