"""`toolchat auth`."""

import os
import sys
from typing import TYPE_CHECKING, Any

import click

from toolchat.cli.options import address_options, launch, say
from toolchat.errors import ConfigError

if TYPE_CHECKING:
    from toolchat.providers.credentials import Slot

_SECRET = click.option("--secret", metavar="NAMESPACE.NAME", help="A plugin's secret, in place of a server's key.")


def _slot(secret: str | None, given: dict[str, Any]) -> "Slot":
    from toolchat.providers.credentials import key_slot, secret_slot

    if secret:
        return secret_slot(secret)
    _, config, server = launch(given)
    if server is None or server.profile.embedded:
        raise ConfigError("Say whose key this is, with --profile or --base-url. The local profile needs none.")
    return key_slot(server, config)


@click.group()
def auth() -> None:
    """Keep keys in the system keyring."""


@auth.command("set")
@_SECRET
@address_options
def set_key(secret: str | None, **given: Any) -> None:
    """Store a key, from a prompt or a pipe."""
    from toolchat.providers.credentials import checked_key

    slot = _slot(secret, given)
    typed = (
        click.prompt(f"Key for {slot.account}", hide_input=True, err=True) if sys.stdin.isatty() else sys.stdin.read()
    )
    value = typed.removeprefix("\ufeff").strip()
    slot.write(value if secret and value else checked_key(value, "the input"))
    say(f"Stored for {slot.account}.")


@auth.command()
@_SECRET
@address_options
def status(secret: str | None, **given: Any) -> None:
    """Say where the key comes from, without showing it."""
    from toolchat.providers.credentials import find_key

    slot = _slot(secret, given)
    _, config, server = launch(given)
    if server and not secret:
        source = find_key(server, config, at_launch=True).source
    else:
        source = slot.variable if os.environ.get(slot.variable) else "the keyring" if slot.read() else "none"
    say(f"{slot.account}: {source}" + (f". {slot.variable} can give it." if source.startswith("none") else ""))


@auth.command()
@_SECRET
@address_options
def remove(secret: str | None, **given: Any) -> None:
    """Take a key out of the keyring."""
    slot = _slot(secret, given)
    say(f"Removed {slot.account}." if slot.remove() else f"Nothing was stored for {slot.account}.")
