"""`toolchat sessions`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from toolchat.cli.options import FILE, FOLDER, chat_options, complain, launch, one_of, say, table
from toolchat.cli.run import open_chat
from toolchat.masking import Masker
from toolchat.text import money, to_json

if TYPE_CHECKING:
    from toolchat.sessions.store import SessionInfo, Store

_ID = click.argument("session", metavar="ID")
_JSON = click.option("--json", "as_json", is_flag=True, help="Print an array of objects.")
_WORKSPACE = click.option("--workspace", type=FOLDER, help="Only this folder's sessions.")


def _store() -> "Store":
    from toolchat.sessions.store import Store

    store = Store(Masker().mask)
    click.get_current_context().call_on_close(store.close)
    return store


def _print_list(found: list["SessionInfo"], as_json: bool) -> None:
    if as_json:
        click.echo(to_json(found, indent=1))
    elif found:
        rows = [
            [s.id, s.date, s.model, str(s.calls), str(s.failures), "" if s.cost is None else money(s.cost), s.title]
            for s in found
        ]
        heading = [["ID", "DATE", "MODEL", "CALLS", "FAILED", "COST", "TITLE"]] if sys.stdout.isatty() else []
        say(table(heading + rows))
    else:
        complain("No sessions found.")


def _print_export(session: str, form: str) -> None:
    from toolchat.sessions.export import export
    from toolchat.sessions.recovery import read_closed

    store = _store()
    info = store.find(session)
    click.echo(store.mask(export(info, read_closed(store, info.id, streams=form == "json"), form)).encode())


@click.group()
def sessions() -> None:
    """Find, read, export and replay past sessions. An ID can be shortened to its start."""


@sessions.command("list")
@_JSON
@_WORKSPACE
def list_sessions(as_json: bool, workspace: Path | None) -> None:
    """List sessions, newest first."""
    _print_list(_store().sessions(workspace), as_json)


@sessions.command()
@click.argument("text", nargs=-1, required=True)
@_JSON
@_WORKSPACE
def search(text: tuple[str, ...], as_json: bool, workspace: Path | None) -> None:
    """Search messages, arguments and results. Exits 1 if nothing matches."""
    _print_list(found := _store().sessions(workspace, " ".join(text)), as_json)
    sys.exit(0 if found else 1)


@sessions.command()
@_ID
def show(session: str) -> None:
    """Print a session's trace."""
    _print_export(session, "text")


@sessions.command()
@_ID
@click.option("--format", "form", type=one_of("json", "markdown", "html"), default="markdown", show_default=True)
def export(session: str, form: str) -> None:
    """Print a session with its whole results."""
    _print_export(session, form)


@sessions.command("import")
@click.argument("file", type=FILE)
def import_file(file: Path) -> None:
    """Add a JSON export to this workspace, and print its new id."""
    from toolchat.sessions.export import import_session

    say(import_session(_store(), file, Path.cwd()).id)


@sessions.command()
@_ID
def fork(session: str) -> None:
    """Copy a session, and print the copy's id. The inspector can fork from any step."""
    from toolchat.sessions.fork import fork as copy

    store = _store()
    info = store.find(session)
    say(copy(store, info, store.records(info.id)).id)


@sessions.command()
@_ID
@click.argument("title")
def rename(session: str, title: str) -> None:
    """Give a session a title."""
    store = _store()
    store.rename(store.find(session).id, title)


@sessions.command()
@_ID
def delete(session: str) -> None:
    """Remove a session, with its copies for undo."""
    store = _store()
    store.delete(store.find(session).id)


@sessions.command()
@_ID
@chat_options
def replay(session: str, **given: Any) -> None:
    """Play a session again in the UI. No request is sent and no tool runs."""
    open_chat(launch(given), replay=_store().find(session).id)
