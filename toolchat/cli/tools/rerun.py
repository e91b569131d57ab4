"""`toolchat tools rerun`."""

import asyncio
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from toolchat.cli.command import AdvisedArgument, Command
from toolchat.cli.headless import print_notice, run_headless
from toolchat.cli.options import (
    INPUT_FILE,
    KEY_FLAGS,
    ask_option,
    json_array_option,
    load_settings,
    tool_options,
)
from toolchat.cli.output import print_error, print_json, print_result
from toolchat.cli.problems import find_load_problems, find_missing_tools, summarize
from toolchat.cli.tools.junit_option import junit_option, prepare_report
from toolchat.core import events as ev
from toolchat.core.errors import ToolchatError
from toolchat.util.text import to_json

if TYPE_CHECKING:
    from toolchat.devtools.rerun.runner import RerunCall
    from toolchat.devtools.rerun.saved import SavedSession
    from toolchat.engine.conversation import Conversation
    from toolchat.engine.workspace import Workspace

_WHOLE_JOB = "toolchat tools rerun"


def _read_pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text, re.MULTILINE)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"{text!r} is no regular expression: {error}.") from None


@click.command("rerun", cls=Command, also_heeds=KEY_FLAGS)
@click.argument(
    "sources",
    metavar="ID|FILE...",
    nargs=-1,
    required=True,
    cls=AdvisedArgument,
    advice="`toolchat sessions list` shows the ids.",
)
@click.option(
    "--ignore",
    "ignored",
    metavar="REGEX",
    type=_read_pattern,
    multiple=True,
    help="Text that may vary in a result, such as a time. Repeatable.",
)
@click.option("--check", is_flag=True, help="Also exit 1 if a tool did not load.")
@json_array_option
@junit_option
@tool_options
@ask_option
def rerun_sessions(
    sources: tuple[str, ...],
    ignored: tuple[re.Pattern[str], ...],
    *,
    check: bool,
    as_json: bool,
    junit: Path | None,
    **options: Any,
) -> None:
    """Run a session's calls again, and compare the results.

    FILE is a JSON export, and - is stdin. No model is asked, but the tools really run. A call that
    needs approval is held back, unless --allow permits it. Exits 1 on that or on a difference.
    """
    from toolchat.devtools.rerun.report import describe_call, to_junit, write_total
    from toolchat.devtools.rerun.runner import Rerunner

    settings = load_settings(options)
    sources = tuple(map(_expand_dash, sources))
    prepare_report(junit)

    async def work(workspace: "Workspace", conversation: "Conversation") -> int:
        rerunner = Rerunner(workspace, conversation, ignored)
        rows: list[RerunCall] = []
        problems = {_WHOLE_JOB: "It was cut short."}  # The calls so far may all have passed.
        try:
            for saved in await _read_sources(sources, workspace, problems):
                if not as_json:
                    print_result(saved.name)
                for notice in saved.restored.notices:
                    print_error(workspace.mask(notice.text))
                await rerunner.open(saved)
                if check and (missing := await find_missing_tools(workspace)):
                    problems[saved.name] = f"Its calls do not run, since {summarize(missing)}."
                    print_error(f"check failed: {saved.name}: {problems[saved.name]}")
                    continue
                first_row = len(rows)
                async for row in rerunner.rerun(saved):
                    rows.append(row)
                    if not as_json:
                        print_result(describe_call(row))
                await _conclude(rows[first_row:], workspace, conversation)
            del problems[_WHOLE_JOB]
        finally:
            if junit is not None:
                await asyncio.to_thread(junit.write_bytes, to_junit(rows, problems))
            if as_json:
                print_json(to_json(rows, indent=1))
            elif rows:
                print_result(write_total(rows))
        return 1 if problems or any(row.differs for row in rows) else 0

    run_headless(settings, work, printer=print_notice if as_json else _print_other_notice)


def _print_other_notice(event: ev.Event) -> None:
    """The row of a call that is held back already says why, and how to permit it."""
    if not (isinstance(event, ev.Notice) and "was denied, with nobody to ask" in event.text):
        print_notice(event)


def _expand_dash(source: str) -> str:
    if source == "-":
        return str(INPUT_FILE.convert(source, None, click.get_current_context()))
    return source


async def _read_sources(
    sources: Sequence[str], workspace: "Workspace", problems: dict[str, str]
) -> list["SavedSession"]:
    """One that cannot be read is refused before any call runs. An empty one goes to `problems`."""
    from toolchat.devtools.rerun.saved import NothingToRerunError, read_saved

    sessions = {}
    for source in sources:
        try:
            saved = await read_saved(source, workspace)
        except NothingToRerunError as error:
            problems[source] = workspace.mask(str(error))
            print_error(problems[source])
        else:
            sessions[saved.name] = saved
    return list(sessions.values())


async def _conclude(
    rows: Sequence["RerunCall"], workspace: "Workspace", conversation: "Conversation"
) -> None:
    problems = await find_load_problems(workspace)
    if problems and any(row.status == "gone" for row in rows):
        print_error(f"Tools may be gone because {summarize(problems)}.")
    if any(row.status == "other_result" for row in rows):
        print_error("If a part of a result may vary, leave it out with --ignore REGEX.")
    status = conversation.status
    if status.saving_problem is not None:
        raise ToolchatError(f"The rerun could not be saved. {status.saving_problem}")
    if any(row.session for row in rows):
        print_error(f"Recorded as session {status.info.id}.")
