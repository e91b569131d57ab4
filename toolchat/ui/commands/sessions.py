"""Commands that open, inspect, fork and export sessions."""

from collections.abc import Awaitable, Callable
from functools import partial

from toolchat.core.diagnosis import Diagnosis
from toolchat.core.errors import SessionBusyError, ToolchatError
from toolchat.core.events import TurnStarted
from toolchat.sessions.info import SessionInfo
from toolchat.ui.commands.context import Command, CommandContext
from toolchat.ui.commands.models import switch_model
from toolchat.ui.dialogs.picker import Choice, Picker
from toolchat.ui.dialogs.prompt import Prompt

_SessionAction = Callable[[CommandContext, SessionInfo], Awaitable[None]]


async def start_new(context: CommandContext, _argument: str) -> None:
    previous = await _read_current(context)
    await _go_on_in(context, None)
    if previous.updated:  # An empty session is never stored.
        hint = f"This is a new session. /resume {previous.id} brings back the last one."
        context.screen.show_hint(hint)


async def resume(context: CommandContext, argument: str) -> None:
    if argument:
        await _resume(context, await context.workspace.sessions.find(argument))
    else:
        await browse(context, "")


async def browse(context: CommandContext, argument: str) -> None:
    await context.tasks.preload("toolchat.ui.screens.sessions")
    from toolchat.ui.screens.sessions import SessionActions, SessionBrowser

    actions = SessionActions(
        resume=partial(_resume, context),
        inspect=partial(_inspect_session, context),
        explain=lambda info: explain(context, info.id),
        export=partial(export_session, context),
        delete=partial(delete_session, context),
    )
    await context.tasks.show(SessionBrowser(context.workspace, context.tasks, actions, argument))


async def inspect(context: CommandContext, argument: str) -> None:
    info = await _find_or_current(context, argument)
    start_call = context.screen.panes.selected_call if _is_current(context, info) else None
    await _inspect_session(context, info, start_call=start_call)


async def inspect_call(context: CommandContext, number: int) -> None:
    """Open the inspector on a call of the current session."""
    await _inspect_session(context, await _read_current(context), start_call=number)


async def explain(context: CommandContext, argument: str) -> None:
    await context.tasks.preload("toolchat.ui.commands.investigating")
    from toolchat.ui.commands.investigating import Investigator

    info = await _find_or_current(context, argument)
    call = context.screen.panes.selected_call if _is_current(context, info) else None

    async def inspect_fault(fault: Diagnosis) -> None:
        await _inspect_session(context, info, fault=fault)

    await Investigator(context).explain_session(info, call, inspect_fault)


async def export(context: CommandContext, argument: str) -> None:
    info = await _read_current(context)
    await export_session(context, info, argument or None)


async def retry(context: CommandContext, _argument: str) -> None:
    """Run the command that a notice has offered, or else ask the model again."""
    context.turns.require_idle()
    offered = context.turns.take_offered_command()
    if offered is not None:
        name, _, argument = offered.removeprefix("/").partition(" ")
        await context.commands[name].invoke(context, argument)
        if name != "api":  # Only another API calls for asking again.
            return
    context.turns.retry()


async def offer_busy_session(
    context: CommandContext, info: SessionInfo, *, at_launch: bool = False
) -> None:
    """Offer the two things that can be done with a session that another toolchat has open."""
    choices: list[Choice[_SessionAction]] = [
        Choice(_inspect_session, "Inspect it", "only to read"),
        Choice(partial(_open_fork, at_launch=at_launch), "Fork it", "work in a copy"),
    ]
    action = await context.tasks.show(Picker("This session is open in another toolchat", choices))
    if action is not None:
        await action(context, info)


async def _read_current(context: CommandContext) -> SessionInfo:
    return await context.workspace.sessions.refresh(context.conversation.status.info)


async def _find_or_current(context: CommandContext, session_id: str) -> SessionInfo:
    if session_id:
        return await context.workspace.sessions.find(session_id)
    return await _read_current(context)


def _is_current(context: CommandContext, info: SessionInfo) -> bool:
    return info.id == context.conversation.status.info.id


def _return_to_chat(context: CommandContext) -> None:
    app = context.screen.app
    while app.screen is not context.screen:
        app.screen.dismiss()


async def _go_on_in(context: CommandContext, info: SessionInfo | None) -> None:
    """Keep the chat's setup, in a fork of the current session or else in a new one."""
    context.turns.require_idle()
    await context.conversation.open_session(info)
    _return_to_chat(context)


async def _restore(
    context: CommandContext,
    info: SessionInfo,
    *,
    at_launch: bool = False,
    keep_server: bool = False,
) -> None:
    """Go on in another session, with that session's setup."""
    resume_session = partial(context.workspace.resume, at_launch=at_launch, keep_server=keep_server)
    await context.turns.run_between_jobs(lambda: resume_session(context.conversation, info))
    _return_to_chat(context)


async def _resume(context: CommandContext, info: SessionInfo) -> None:
    if _is_current(context, info):
        context.turns.require_idle()
        _return_to_chat(context)
        return
    try:
        await _restore(context, info)
    except SessionBusyError:
        await offer_busy_session(context, info)


async def _open_fork(context: CommandContext, info: SessionInfo, *, at_launch: bool) -> None:
    context.turns.require_idle()
    copy = await context.workspace.sessions.fork(info)
    await _restore(context, copy, at_launch=at_launch)


async def _inspect_session(
    context: CommandContext,
    info: SessionInfo,
    search: str = "",
    *,
    start_call: int | None = None,
    fault: Diagnosis | None = None,
) -> None:
    await context.tasks.preload("toolchat.ui.commands.investigating")
    from toolchat.ui.commands.investigating import Investigator, go_on_from_run
    from toolchat.ui.inspector.start import Start

    has_picked_model = False

    async def pick_model() -> bool:
        nonlocal has_picked_model
        has_picked_model = await switch_model(context)
        return has_picked_model

    start = Start(call=start_call, search=search, fault=fault)
    fork = await Investigator(context).inspect(info, start, context.conversation, pick_model)
    if fork is None:
        return
    if _is_current(context, info):
        await _go_on_in(context, fork.info)
    else:
        await _restore(context, fork.info, keep_server=has_picked_model)
    if fork.prepare is not None:
        await go_on_from_run(context, fork.prepare)
    elif fork.message is not None or context.conversation.status.awaits_reply:
        context.turns.send(fork.message)


async def export_session(
    context: CommandContext,
    info: SessionInfo,
    name: str | None = None,
) -> None:
    if name is None:
        prompt = Prompt("Export to (.md, .html or .json)", f"session-{info.id}.html")
        name = await context.tasks.show(prompt)
    if name:
        if "\0" in name:
            raise ToolchatError("A file's name cannot have a NUL character in it.")
        path = await context.workspace.sessions.export_to_file(info, context.workspace.path, name)
        context.screen.show_notice(f"Wrote {path}.")


async def delete_session(context: CommandContext, info: SessionInfo) -> None:
    if _is_current(context, info):
        context.turns.require_idle()
        await context.conversation.open_session(None)
    library = context.workspace.sessions
    records = await library.read_records(info.id, streams=False)
    turns = [event for _, event in records if isinstance(event, TurnStarted)]
    messages = [turn.prompt or turn.text for turn in turns if turn.text]
    context.screen.composer.forget_messages(messages)
    what_remains = await library.delete(info.id)
    if what_remains is not None:
        context.screen.show_notice(what_remains)


COMMANDS = (
    Command(
        "new",
        start_new,
        "Start a new session on a clean screen",
        details="The old session stays in the store, and /resume brings it back.",
        aliases=("clear",),
    ),
    Command(
        "resume",
        resume,
        "Resume a past session",
        usage="[ID]",
        details="Its setup comes back. An id can be shortened; with none, the sessions are listed.",
    ),
    Command(
        "sessions",
        browse,
        "Search, resume, rename or delete sessions",
        usage="[TEXT]",
        details="The text is searched for in messages, arguments and results.",
    ),
    Command(
        "inspect",
        inspect,
        "See requests and calls, down to the bytes",
        usage="[ID]",
        details="It opens this session at the selected call, or the session that has the id.",
    ),
    Command(
        "why",
        explain,
        "Say why a request or a call failed",
        usage="[ID]",
        details=(
            "It examines this session, or the one that has the id, and sends nothing. It opens on "
            "the selected call or the latest failure. There, s shrinks the request."
        ),
    ),
    Command(
        "export",
        export,
        "Export this session to a .md, .html or .json file",
        usage="[FILE]",
        details="The file must be new. Its suffix chooses the format.",
    ),
    Command(
        "retry",
        retry,
        "Retry the last request, or go on after a limit",
        details="After an answer it retries in a fork, in which no earlier call runs twice.",
    ),
)
