"""Commands that open, inspect, fork and export sessions."""

from pathlib import Path
from typing import TYPE_CHECKING

from toolchat import events as ev
from toolchat.errors import ToolchatError
from toolchat.sessions.fork import fork
from toolchat.sessions.store import SessionBusy, SessionInfo
from toolchat.ui.screens.dialogs import Choice, Picker, Prompt

if TYPE_CHECKING:
    from toolchat.ui.controller import Controller


def records_of(controller: "Controller", info: SessionInfo) -> list[ev.Record]:
    from toolchat.sessions.recovery import read_closed

    session, store = controller.chat.session, controller.chat.bench.store
    return store.records(info.id) + session.unsaved if info.id == session.info.id else read_closed(store, info.id)


def current(controller: "Controller") -> SessionInfo:
    """With its title and totals, once it has been saved."""
    info = controller.chat.session.info
    try:
        return controller.chat.bench.store.find(info.id)
    except ToolchatError:
        return info


def _open(controller: "Controller", info: SessionInfo | None) -> None:
    controller.require_idle()
    if info is None or info.id != controller.chat.session.info.id:
        controller.chat.open(info)
        controller.show_session()
    while len(controller.app.screen_stack) > 1:
        controller.app.screen.dismiss()


async def new(controller: "Controller", argument: str) -> None:
    _open(controller, None)


async def resume(controller: "Controller", info: SessionInfo) -> None:
    try:
        _open(controller, info)
    except SessionBusy:
        choices = [Choice("read", "Read it", "in the inspector"), Choice("fork", "Fork it", "go on in a copy")]
        way = await controller.open(Picker("This session is open in another toolchat", choices))
        if way == "read":
            await inspect_session(controller, info)
        elif way == "fork":
            open_fork(controller, info, records_of(controller, info))
        return
    if info.workspace != str(controller.chat.bench.workspace):
        controller.tell(f"This session began in {info.workspace}. Tools work in the current workspace.", "warning")


def open_fork(controller: "Controller", info: SessionInfo, records: list[ev.Record]) -> None:
    controller.require_idle()
    _open(controller, fork(controller.chat.bench.store, info, records))


async def browse(controller: "Controller", argument: str) -> None:
    from toolchat.ui.screens.sessions import Sessions

    await controller.open(Sessions(controller, argument))


async def inspect_session(controller: "Controller", info: SessionInfo) -> None:
    from toolchat.ui.screens.inspector import Inspector

    await controller.open(Inspector(controller, info))


async def inspect(controller: "Controller", argument: str) -> None:
    await inspect_session(controller, controller.chat.bench.store.find(argument) if argument else current(controller))


async def export_session(controller: "Controller", info: SessionInfo, name: str = "") -> None:
    from toolchat.sessions import export as formats

    if not (
        name := name
        or await controller.open(Prompt("Export to (.md, .html or .json)", f"session-{info.id}.html"))
        or ""
    ):
        return
    path = controller.chat.bench.workspace / Path(name.strip()).expanduser()
    form = next((form for form, suffix in formats.SUFFIXES.items() if path.suffix.lower() == f".{suffix}"), None)
    if form is None or path.exists():
        raise ToolchatError(f"Give the name of a new file that ends in .md, .html or .json, not {name}.")
    text = formats.export(info, records_of(controller, info), form)
    path.write_text(controller.chat.bench.masker.mask(text) + "\n", encoding="utf-8")
    controller.tell(f"Wrote {path}.")


async def export(controller: "Controller", argument: str) -> None:
    await export_session(controller, current(controller), argument)


async def retry(controller: "Controller", argument: str) -> None:
    controller.require_idle()
    if offer := controller.offer:
        controller.offer = ""
        name, _, rest = offer[1:].partition(" ")
        await controller.commands[name].run(controller, rest)
        if name != "api":  # Only another API calls for asking again.
            return
    history = controller.chat.session.history
    if not history.entries:
        raise ToolchatError("There is nothing to retry yet.")
    if not history.awaits_reply:
        # Only the last request is asked again, so the calls before it neither run twice nor are forgotten.
        records = records_of(controller, info := current(controller))
        last = max(
            n for n, (_, e) in enumerate(records) if isinstance(e, ev.ReplyEnded) and e.text and e.ending != "failed"
        )
        start = max(n for n, (_, event) in enumerate(records[:last]) if isinstance(event, ev.RequestSent))
        open_fork(controller, info, records[:start])
    controller.send(None)
