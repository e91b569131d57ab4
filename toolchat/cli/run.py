"""The two front ends: the chat, and one turn with no UI."""

import asyncio
import gc
import os
import signal
import sys
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from toolchat import events as ev
from toolchat.cli.options import Launch, chat_options, complain, launch
from toolchat.errors import ConfigError, ToolchatError
from toolchat.text import duration, money, one_line, to_json, visible

if TYPE_CHECKING:
    from toolchat.engine.chat import Chat

MOST_PIPED_BYTES = 4_000_000


def open_chat(launched: Launch, replay: str = "") -> None:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise ConfigError("The chat needs a terminal. In a script or a pipe, use `toolchat run PROMPT`.")
    if os.environ.get("TERM_PROGRAM") == "iTerm.app":  # There, the kitty key protocol loses IME text.
        os.environ.setdefault("TEXTUAL_DISABLE_KITTY_KEY", "1")
    os.environ.setdefault("TEXTUAL_FPS", "200")  # A key's echo waits for the next tick. Idle, nothing ticks.
    sys.setswitchinterval(0.001)  # Keys stay quick while a thread imports the engine.
    gc.disable()  # Starting up makes no garbage. The app turns it on again once it has loaded.
    from toolchat.ui.app import ToolchatApp

    app = ToolchatApp(*launched, replay=replay)
    app.run()
    if app.failure:
        raise app.failure
    sys.exit(app.return_code)


def with_chat(launched: Launch, work: Callable[["Chat"], Awaitable[int]]) -> None:
    """Run a command's work on a chat that reports to stderr, and exit with its status."""
    from toolchat.engine.chat import Chat

    async def main() -> int:
        task = asyncio.current_task()
        assert task
        with suppress(NotImplementedError):  # Stopped like Ctrl+C, so that tools end and the record is closed.
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
        chat = Chat(*launched)
        chat.listener, chat.on_progress = _print_notice, lambda text: complain(text) if text else None
        try:
            return await work(chat)
        except asyncio.CancelledError:
            return 130
        finally:
            await chat.close()

    sys.exit(asyncio.run(main()))


def _print_notice(event: ev.Event) -> None:
    if isinstance(event, ev.Notice):
        complain(event.text)
    elif isinstance(event, ev.SavingChanged):
        complain(f"Not saved: {event.problem}" if event.problem else "Saving has resumed.")


class _Printer:
    """The answer to stdout, and the activity to stderr."""

    def __init__(self) -> None:
        # Text can turn out to have been reasoning, so a pipe gets each reply only once it is whole.
        self._live = sys.stdout.isatty()
        self._tools: dict[int, str] = {}

    def __call__(self, event: ev.Event) -> None:
        match event:
            case ev.TextDelta() if self._live:
                click.echo(visible(event.text), nl=False)
            case ev.ReplyEnded():
                if event.text.strip():
                    click.echo("" if self._live else visible(event.text.replace("\r\n", "\n").rstrip()))
                self._tools |= {call.number: call.tool for call in event.calls}
                for name, details in event.hosted:
                    complain(f"◇ {name}, run by the provider: {details}")
            case ev.CallReady():
                complain(f"● {event.tool} {one_line(to_json(event.arguments), 200)}")
            case ev.CallEnded(state="done"):
                complain(f"✓ {self._tools[event.call]} {duration(event.seconds)}: {one_line(event.shown, 100)}")
            case ev.CallEnded():
                complain(f"✗ {self._tools[event.call]} {one_line(event.shown, 300)}")
            case _:
                _print_notice(event)


def _piped_text() -> str:
    data = b"" if sys.stdin is None or sys.stdin.isatty() else sys.stdin.buffer.read(MOST_PIPED_BYTES + 1)
    if len(data) > MOST_PIPED_BYTES:
        raise ConfigError(f"The piped input is past the limit of {MOST_PIPED_BYTES // 10**6} MB. Send a part of it.")
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError:
        raise ConfigError("The piped input is not UTF-8 text. Convert it first.") from None


@click.command()
@click.argument("prompt", default="")
@click.option("--json", "as_json", is_flag=True, help="Print each event as a line of JSON.")
@chat_options
def run(prompt: str, as_json: bool, **given: Any) -> None:
    """Run one turn with no UI.

    Piped input is added to the prompt. A call that would need approval is denied, unless --allow permits it.
    """
    from toolchat.engine.chat import NO_SERVER
    from toolchat.sessions.codec import as_object

    launched = launch(given)
    message = "\n\n".join(part for part in (prompt, _piped_text()) if part.strip())
    if not message:
        raise ConfigError('There is nothing to send. Give a prompt, as in: toolchat run "What is in this folder?"')
    if launched.server is None:
        raise ConfigError(NO_SERVER)

    async def work(chat: "Chat") -> int:
        def print_json(event: ev.Event) -> None:
            line = {"session": chat.session.info.id, **as_object(ev.Record(time.time(), event))}
            click.echo(chat.bench.masker.mask(to_json(line)))
            _print_notice(event)

        chat.open(chat.requested_session())
        chat.listener = print_json if as_json else _Printer()
        ended = await chat.send(message)
        if not chat.session.save():
            raise ToolchatError(f"The session could not be saved. {chat.session.saving_problem}")
        if ended.outcome != "done":
            onward = " Raise it in the config, or go on with --continue." if ended.outcome == "limit" else ""
            raise ToolchatError(ended.message + onward)
        usage = chat.session.ledger.turn_usage
        if usage.input:
            cost = "" if usage.cost is None else f", {money(usage.cost)}"
            complain(f"{usage.input:,} tokens in ({usage.cached:,} cached), {usage.output:,} out{cost}")
        return 0

    with_chat(launched, work)
