"""`toolchat sessions`. These commands read no config, so a mistake in one is not in their way."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from toolchat.cli.chat import open_chat
from toolchat.cli.command import AdvisedArgument, Group
from toolchat.cli.library import with_library
from toolchat.cli.options import (
    FOLDER,
    INPUT_FILE,
    chat_options,
    given_before_command,
    load_settings,
    one_of,
)
from toolchat.cli.output import print_error, print_result
from toolchat.cli.session_list import list_sessions, search_sessions

if TYPE_CHECKING:
    from toolchat.sessions.export import ExportFormat
    from toolchat.sessions.info import SessionInfo
    from toolchat.sessions.library import SessionLibrary

Result = TypeVar("Result")

_WHERE_IDS_ARE = "`toolchat sessions list` shows the ids."

_id_argument = click.argument("session", metavar="ID", cls=AdvisedArgument, advice=_WHERE_IDS_ARE)


@click.group(cls=Group, commands=[list_sessions, search_sessions])
def sessions() -> None:
    """Find, read, export and replay past sessions.

    Any unique start of an ID will do.
    """


@sessions.command()
@_id_argument
def show(session: str) -> None:
    """Print a session's trace."""
    _print_export(session, "text")


@sessions.command(too_many_words="Give one id, and name the format with --format.")
@_id_argument
@click.option(
    "--format",
    "export_format",
    type=one_of("json", "markdown", "html"),
    metavar="NAME",
    default="markdown",
    help="markdown (default), html, or json, which can be imported.",
)
def export(session: str, export_format: "ExportFormat") -> None:
    """Print a session with its whole results."""
    _print_export(session, export_format)


@sessions.command("import")
@click.argument(
    "file",
    type=INPUT_FILE,
    cls=AdvisedArgument,
    advice="`toolchat sessions export ID --format json` writes one.",
)
@click.option(
    "--workspace",
    type=FOLDER,
    metavar="DIR",
    help="The folder that the session belongs to. Default: this one.",
)
def import_file(file: Path, workspace: Path | None) -> None:
    """Add a session from a JSON export, and print its new id.

    With - as the FILE, the export is read from stdin.
    """
    folder = workspace or given_before_command("workspace") or Path.cwd()
    imported = with_library(lambda library: library.import_file(file, folder))
    print_result(imported.id)


@sessions.command()
@_id_argument
def fork(session: str) -> None:
    """Copy a session, and print the copy's id.

    To fork from an earlier step, use the chat's inspector.
    """
    copy = _with_session(session, lambda library, info: library.fork(info))
    print_result(copy.id)


@sessions.command(too_many_words="Quote the title.")
@_id_argument
@click.argument("title")
def rename(session: str, title: str) -> None:
    """Give a session a title."""
    _with_session(session, lambda library, info: library.rename(info.id, title))


@sessions.command()
@click.argument(
    "prefixes", metavar="ID...", nargs=-1, required=True, cls=AdvisedArgument, advice=_WHERE_IDS_ARE
)
def delete(prefixes: tuple[str, ...]) -> None:
    """Delete sessions, with the file copies that undo needs.

    If one of them is not found, none is deleted.
    """

    async def find_and_delete(library: "SessionLibrary") -> None:
        ids = [(await library.find(prefix)).id for prefix in prefixes]
        for session_id in dict.fromkeys(ids):
            what_remains = await library.delete(session_id)
            if what_remains is not None:
                print_error(what_remains)

    with_library(find_and_delete)


@sessions.command()
@_id_argument
@chat_options
def replay(session: str, **options: Any) -> None:
    """Play a session again in the chat.

    No request is sent and no tool runs. The chat's options are accepted, but have no effect.
    """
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
