"""`toolchat run`."""

import os
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from toolchat.cli.command import Command
from toolchat.cli.headless import print_during, run_headless
from toolchat.cli.options import chat_options, load_settings
from toolchat.cli.output import print_error
from toolchat.cli.printers import JsonPrinter, TextPrinter
from toolchat.cli.problems import CallFaults, find_failed_checks, print_failed_checks
from toolchat.cli.streams import read_piped_text
from toolchat.config.server import NO_SERVER
from toolchat.core import events as ev
from toolchat.core.broadcast import Subscriber
from toolchat.core.errors import ConfigError, ToolchatError
from toolchat.core.usage_text import describe_cache
from toolchat.util.formatting import format_dollars

if TYPE_CHECKING:
    from toolchat.engine.conversation import Conversation, SessionStatus
    from toolchat.engine.workspace import Workspace

_NOTHING_TO_SEND = (
    'There is nothing to send. Give a prompt, as in: toolchat run "What is in this folder?"'
)


@click.command(cls=Command, too_many_words='Quote the prompt, as in: toolchat run "Say hello"')
@click.argument("prompt", default="")
@click.option("--json", "as_json", is_flag=True, help="Print each event as a line of JSON.")
@click.option(
    "--check",
    is_flag=True,
    help="Exit 1 if a tool did not load, or a call went wrong.",
)
@chat_options
def run(prompt: str, as_json: bool, check: bool, **options: Any) -> None:
    """Run one turn without the chat, for a script.

    Piped input is added to the prompt. A call that needs approval is denied, unless --allow
    permits it.
    """
    settings = load_settings(options)
    piped = "" if _is_stdin(settings.options.request) else read_piped_text().replace("\r\n", "\n")
    if prompt == "-" and piped:
        prompt = ""
    has_message = bool(prompt.strip() or piped.strip())
    is_resumed = settings.options.resume or settings.options.continue_latest
    if not has_message and not is_resumed and settings.options.request is None:
        raise ConfigError(_NOTHING_TO_SEND)
    if settings.server is None and not is_resumed:
        raise ConfigError(NO_SERVER)

    async def work(workspace: "Workspace", conversation: "Conversation") -> int:
        requested = await workspace.find_requested_session()
        if requested is not None:
            await workspace.resume(conversation, requested, at_launch=True)
        # A request that ends with the model's words is sent too, since they may be a prefill.
        has_request = await workspace.open_request(conversation)
        awaits_reply = conversation.own_request and conversation.status.awaits_reply
        if not (has_message or has_request or awaits_reply):
            raise ConfigError(_NOTHING_TO_SEND)
        if conversation.model.server is None:
            raise ConfigError(NO_SERVER)
        printer: Subscriber = TextPrinter(workspace.mask)
        if as_json:
            printer = JsonPrinter(conversation.status.info.id, workspace.mask)
        send = partial(conversation.send, None)
        if has_message:
            send = partial(_send, prompt, piped, workspace, conversation)
        send = partial(_send_naming_why, send, conversation)
        if check:
            return await print_during(
                _send_checked(send, workspace, conversation), conversation, printer
            )
        ended = await print_during(send(), conversation, printer)
        _report_ending(ended, conversation.status)
        return 0

    run_headless(settings, work)


def _is_stdin(path: Path | None) -> bool:
    try:
        return path is not None and os.path.samestat(path.stat(), os.fstat(0))
    except OSError:
        return False


async def _send(
    line: str, piped: str, workspace: "Workspace", conversation: "Conversation"
) -> ev.TurnEnded:
    """Only the argument can name a server's prompt or resource. Piped text may be anyone's."""
    offerings = workspace.offerings
    message = await offerings.read_prompt(line) if await offerings.is_prompt(line) else None
    message = message or await offerings.attach_resources(line)
    text = "\n\n".join(part for part in (message.text, piped) if part.strip())
    return await conversation.send(text, message.attachments, message.prompt)


async def _send_naming_why(
    send: Callable[[], Awaitable[ev.TurnEnded]], conversation: "Conversation"
) -> ev.TurnEnded:
    """If a request has failed the turn, end its message with the command that examines that."""
    last_reply: ev.ReplyEnded | None = None

    def keep_reply(event: ev.Event) -> None:
        nonlocal last_reply
        if isinstance(event, ev.ReplyEnded):
            last_reply = event

    conversation.subscribe(keep_reply)
    ended = await send()
    if ended.outcome != "failed" or last_reply is None or last_reply.ending != "failed":
        return ended
    hint = f"To examine the request: toolchat why {conversation.status.info.id}"
    return replace(ended, message=f"{ended.message}\n{hint}")


async def _send_checked(
    send: Callable[[], Awaitable[ev.TurnEnded]],
    workspace: "Workspace",
    conversation: "Conversation",
) -> int:
    """Run the turn only if everything has loaded, and return the exit status."""
    await workspace.tools.load_all()
    causes = await find_failed_checks(workspace)
    if causes:
        print_failed_checks(causes, workspace)
        return 1

    faults = CallFaults()
    conversation.subscribe(faults)
    ended = await send()
    # An MCP server can fail, or change its tools, at any time.
    causes = await find_failed_checks(workspace) + faults.sentences
    print_failed_checks(causes, workspace)
    _report_ending(ended, conversation.status)
    return 1 if causes else 0


def _report_ending(ended: ev.TurnEnded, status: "SessionStatus") -> None:
    """Print what the turn has cost, or raise ToolchatError if it did not end well."""
    if status.saving_problem is not None:
        raise ToolchatError(f"The session could not be saved. {status.saving_problem}")
    if ended.outcome == "limit":
        raise ToolchatError(
            f"{ended.message} Raise limits.{ended.limit} in the config, or go on with --continue."
        )
    if ended.outcome != "done":
        raise ToolchatError(ended.message)

    usage = status.turn_usage
    if not usage.input:
        return
    summary = f"{usage.input:,} tokens in ({describe_cache(usage)}), {usage.output:,} out"
    if usage.cost is not None:
        summary += f", {format_dollars(usage.cost)}"
    print_error(summary)
