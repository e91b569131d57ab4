"""`toolchat sessions list` and `toolchat sessions search`."""

import sys
import time
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from toolchat.cli.command import Command
from toolchat.cli.library import with_library
from toolchat.cli.options import FOLDER, given_before_command, json_array_option
from toolchat.cli.output import format_table, print_error, print_json, print_result
from toolchat.cli.since import parse_since
from toolchat.util.formatting import format_dollars, pluralize
from toolchat.util.text import to_json

if TYPE_CHECKING:
    from toolchat.sessions.info import SessionInfo
    from toolchat.sessions.library import SessionLibrary

_HEADING = ["ID", "DATE", "MODEL", "CALLS", "FAILED", "COST", "TITLE"]


def _read_since(written: str) -> float:
    return parse_since(written, time.time())


_folder_option = click.option(
    "--workspace", type=FOLDER, metavar="DIR", help="Only this folder's sessions."
)
_failed_option = click.option(
    "--failed", is_flag=True, help="Only those with a failed call or a failed turn."
)
_since_option = click.option(
    "--since",
    metavar="AGE|DATE",
    type=_read_since,
    help="Only those active since then: 2h, 7d or 2026-01-31.",
)


@click.command("list", cls=Command, too_many_words="`toolchat sessions search` takes words.")
@json_array_option
@_folder_option
@_failed_option
@_since_option
@click.option(
    "--all",
    "with_one_offs",
    is_flag=True,
    help="Also those of `tools call`, `serve` and `rerun`.",
)
def list_sessions(
    as_json: bool,
    workspace: Path | None,
    failed: bool,
    since: float | None,
    with_one_offs: bool,
) -> None:
    """List sessions, newest first."""
    found, one_off_ids = _find_sessions(workspace, "", failed=failed, since=since)
    if as_json:  # A script may be looking for the session of the call that it has just made.
        _print_objects(found, one_off_ids)
        return

    shown = [info for info in found if with_one_offs or info.id not in one_off_ids]
    _print_table(shown)
    if len(shown) < len(found):
        left_out = pluralize(len(found) - len(shown), "one-off session")
        print_error(f"Left out {left_out} of `tools call`, `serve` or `rerun`. --all shows them.")


@click.command("search", cls=Command)
@click.argument("text", nargs=-1, required=True)
@json_array_option
@_folder_option
@_failed_option
@_since_option
def search_sessions(
    text: tuple[str, ...],
    as_json: bool,
    workspace: Path | None,
    failed: bool,
    since: float | None,
) -> None:
    """Search messages, arguments and results.

    A session must hold every word. Exits 1 if none does.
    """
    found, one_off_ids = _find_sessions(workspace, " ".join(text), failed=failed, since=since)
    if as_json:
        _print_objects(found, one_off_ids)
    else:
        _print_table(found)
    sys.exit(0 if found else 1)


def _find_sessions(
    workspace: Path | None,
    search: str,
    *,
    failed: bool,
    since: float | None,
) -> tuple[list["SessionInfo"], set[str]]:
    """Return the sessions that match, and the ids of all one-off sessions."""
    workspace = workspace or given_before_command("workspace")

    async def read(library: "SessionLibrary") -> tuple[list["SessionInfo"], set[str]]:
        return await library.list_sessions(workspace, search), await library.list_one_off_ids()

    found, one_off_ids = with_library(read)
    if failed:
        found = [info for info in found if info.failures]
    if since is not None:
        found = [info for info in found if info.updated >= since]
    return found, one_off_ids


def _print_objects(found: Sequence["SessionInfo"], one_off_ids: Collection[str]) -> None:
    objects = [vars(info) | {"one_off": info.id in one_off_ids} for info in found]
    print_json(to_json(objects, indent=1))


def _print_table(found: Sequence["SessionInfo"]) -> None:
    if found:
        print_result(format_table([_HEADING, *map(_to_row, found)]))
    else:
        print_error("No sessions found.")


def _to_row(info: "SessionInfo") -> list[str]:
    cost = "" if info.cost is None else format_dollars(info.cost)
    return [info.id, info.date, info.model, str(info.calls), str(info.failures), cost, info.title]
