"""`toolchat doctor`."""

import asyncio
from typing import TYPE_CHECKING, Any

import click

from toolchat import paths
from toolchat.cli.options import launch, say, server_options, tool_options
from toolchat.cli.run import with_chat
from toolchat.config.profiles import GENERIC
from toolchat.errors import ToolchatError
from toolchat.text import counted, to_json

if TYPE_CHECKING:
    from toolchat.engine.chat import Chat

GOOD, NOTE, BAD = "✓", "!", "✗"


def _line(mark: str, topic: str, text: str) -> bool:
    say(f"{mark} {topic:<24} {text}")
    return mark != BAD


def _check_machine(chat: "Chat") -> bool:
    from toolchat.gate.sandbox import sandbox_problem
    from toolchat.providers.credentials import KeyringUnavailable, Slot

    config = paths.config_file()
    _line(GOOD, "config", f"{paths.from_home(config)}{'' if config.exists() else ' (none; the defaults apply)'}")
    database = chat.bench.store.database
    with database.explained():
        (verdict,) = database.connection.execute("PRAGMA quick_check(1)").fetchone()
    sound = _line(GOOD if verdict == "ok" else BAD, "sessions", f"{paths.from_home(database.path)}: {verdict}")
    try:
        Slot("doctor", "a provider's variable or TOOLCHAT_API_KEY").read()
        _line(GOOD, "keyring", "it answers")
    except KeyringUnavailable as error:
        _line(NOTE, "keyring", str(error))
    problem = sandbox_problem()
    _line(NOTE if problem else GOOD, "sandbox", f"no sandbox: {problem}" if problem else "bubblewrap works")
    return sound


async def _check_tools(chat: "Chat") -> bool:
    await chat.bench.refresh()
    await chat.bench.catalog.wait()
    marks = [
        _line(BAD, name, space.error)
        if space.error
        else _line(GOOD, name, f"{counted(len(space.tools), 'tool')} from {paths.from_home(space.source)}")
        for name, space in sorted(chat.bench.catalog.namespaces.items())
    ]
    return all(marks)


async def _check_server(chat: "Chat", probe: bool) -> bool:
    from toolchat.engine.chat import NO_SERVER
    from toolchat.engine.probe import Probe

    if (connection := chat.connection) is None:
        return _line(NOTE, "server", NO_SERVER)
    settings: dict[str, Any] = {}
    try:
        if not connection.profile.embedded:
            await connection.find_key()
            _line(GOOD if connection.key.value else NOTE, "key", connection.key.source)
        if not probe:
            return _line(NOTE, "server", f"{connection.server.title} (not contacted)")
        await connection.settle_model()
        _line(GOOD, "server", connection.server.title)
        async for finding in Probe(connection, chat.bench.masker).findings():
            _line(GOOD if finding.verdict in ("honoured", "accepted") else NOTE, finding.feature, finding.verdict)
            settings |= finding.lines
    except ToolchatError as error:
        return _line(BAD, "server", chat.bench.masker.mask(str(error)))
    name, profile = connection.server.name, connection.profile
    address = {"base_url": profile.base_url} if name == GENERIC else {}
    say(f"\nEach feature was tried once. To match, in config.toml:\n\n[profiles.{'mine' if address else name}]")
    say(
        "\n".join(f"{key} = {to_json(value)}" for key, value in (address | {"model": profile.model} | settings).items())
    )
    return True


@click.command()
@click.option("--no-probe", is_flag=True, help="Send the server nothing. The probe is nine small requests.")
@server_options
@tool_options
def doctor(no_probe: bool, **given: Any) -> None:
    """Check the setup, and which tool features the server honours."""

    async def work(chat: "Chat") -> int:
        machine = await asyncio.to_thread(_check_machine, chat)
        return 0 if all([machine, await _check_tools(chat), await _check_server(chat, not no_probe)]) else 1

    with_chat(launch(given), work)
