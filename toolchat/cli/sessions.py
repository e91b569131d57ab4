"""`toolchat sessions`. These commands read no config, so a mistake in one is not in their way."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from toolchat.cli.chat import open_chat
from toolchat.cli.library import with_library
from toolchat.cli.options import FILE, chat_options, load_settings, one_of
from toolchat.cli.output import print_error, print_result
from toolchat.cli.session_list import list_sessions, search_sessions

if TYPE_CHECKING:
    from toolchat.sessions.export import ExportFormat
    from toolchat.sessions.info import SessionInfo
    from toolchat.sessions.library import SessionLibrary

Result = TypeVar("Result")

_id_argument = click.argument("session", metavar="ID")


@click.group(commands=[list_sessions, search_sessions])
def sessions() -> None:
    """Find, read, export and replay past sessions. An ID can be shortened to its start."""


@sessions.command()
@_id_argument
def show(session: str) -> None:
    """Print a session's trace."""
    _print_export(session, "text")


@sessions.command()
@_id_argument
@click.option(
    "--format",
    "export_format",
    type=one_of("json", "markdown", "html"),
    default="markdown",
    show_default=True,
)
def export(session: str, export_format: "ExportFormat") -> None:
    """Print a session with its whole results."""
    _print_export(session, export_format)


@sessions.command("import")
@click.argument("file", type=FILE)
def import_file(file: Path) -> None:
    """Add a JSON export to this workspace, and print its new id."""
    imported = with_library(lambda library: library.import_file(file, Path.cwd()))
    print_result(imported.id)


@sessions.command()
@_id_argument
def fork(session: str) -> None:
    """Copy a session, and print the copy's id. The inspector can fork from any step."""
    copy = _with_session(session, lambda library, info: library.fork(info))
    print_result(copy.id)


@sessions.command()
@_id_argument
@click.argument("title")
def rename(session: str, title: str) -> None:
    """Give a session a title."""
    _with_session(session, lambda library, info: library.rename(info.id, title))


@sessions.command()
@_id_argument
def delete(session: str) -> None:
    """Erase a session, with its copies for undo, and free its space."""
    what_remains = _with_session(session, lambda library, info: library.delete(info.id))
    if what_remains is not None:
        print_error(what_remains)


@sessions.command()
@_id_argument
@chat_options
def replay(session: str, **options: Any) -> None:
    """Play a session again in the UI. No request is sent and no tool runs."""
    settings = load_settings(options)
    info = with_library(lambda library: library.find(session))
    open_chat(settings, replay=info.id)


def _with_session(
    prefix: str,
    work: Callable[["SessionLibrary", "SessionInfo"], Awaitable[Result]],
) -> Result:
    async def find_and_work(library: "SessionLibrary") -> Result:
        return await work(library, await library.find(prefix))

    return with_library(find_and_work)


def _print_export(prefix: str, export_format: "ExportFormat") -> None:
    text = _with_session(prefix, lambda library, info: library.export(info, export_format))
    click.echo(text.encode())  # An export is UTF-8, whatever the terminal's encoding.
