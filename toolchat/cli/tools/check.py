"""`toolchat tools check`."""

import asyncio
import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from toolchat.cli.command import AdvisedArgument, Command
from toolchat.cli.headless import print_notice, run_headless
from toolchat.cli.options import (
    address_options,
    api_options,
    exact_text,
    json_array_option,
    load_settings,
    request_option,
    stubs_option,
    tool_options,
    turn_options,
)
from toolchat.cli.output import format_table, print_error, print_json, print_result
from toolchat.cli.problems import find_missing_tools, summarize
from toolchat.cli.tools.junit_option import junit_option, prepare_report
from toolchat.config.settings import Settings
from toolchat.core.errors import ToolchatError
from toolchat.util.text import to_json

if TYPE_CHECKING:
    from toolchat.devtools.measuring.report import Report
    from toolchat.engine.conversation import Conversation
    from toolchat.engine.workspace import Workspace

MAX_JOBS = 32

_RATE = re.compile(r"(?P<number>[0-9]{1,3}|[0-9]{0,3}\.[0-9]{1,20}) ?(?P<percent>%?)")
_SESSION_ID = re.compile(r"[0-9a-f]+")
_FILE_ADVICE = "Give a TOML file with a [[case]] table for each prompt and its tool."


class _CaseFileType(click.Path):
    """A file that exists. The id of a session in its place gets advice."""

    def __init__(self) -> None:
        super().__init__(exists=True, dir_okay=False, resolve_path=True, path_type=Path)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return super().convert(value, param, ctx)
        except click.BadParameter as error:
            advice = _FILE_ADVICE
            if _SESSION_ID.fullmatch(str(value)):
                advice = (
                    f"To save a case from a session, open it with `toolchat --resume {value}`, and "
                    f"press F2 and Ctrl+S. To run its calls again: `toolchat tools rerun {value}`"
                )
            self.fail(f"{error.message} {advice}", param, ctx)


def _read_rate(text: str) -> Fraction:
    """A fraction is exact, where a float would have 7 of 100 fall short of 0.07."""
    match = _RATE.fullmatch(text.strip())
    if match is not None:
        rate = Fraction(match["number"]) / (100 if match["percent"] else 1)
        if rate <= 1:
            return rate
    raise ValueError("give a rate from 0 to 1, or a percentage, such as 0.8 or 80%.")


@click.command("check", cls=Command)
@click.argument(
    "file",
    type=_CaseFileType(),
    cls=AdvisedArgument,
    advice=_FILE_ADVICE,
)
@click.option(
    "-n",
    "--runs",
    type=click.IntRange(1, 1000),
    metavar="N",
    default=5,
    help="Runs of each case. Default: 5.",
)
@click.option(
    "--model",
    "models",
    metavar="NAME",
    type=exact_text,
    multiple=True,
    help="The model. Repeat it to compare several.",
)
@click.option(
    "--threshold",
    metavar="RATE",
    type=_read_rate,
    default="100%",
    help="The share of hits that a case needs. Default: 100%.",
)
@click.option(
    "-j",
    "--jobs",
    type=click.IntRange(1, MAX_JOBS),
    metavar="N",
    help="Runs at once. Default: 4, or 1 for a server on this machine.",
)
@click.option("--check", is_flag=True, help="Exit 1 if a tool did not load, or a .json is unused.")
@json_array_option
@junit_option
@tool_options
@address_options
@api_options
@stubs_option
@request_option
@turn_options
def check_choices(
    file: Path,
    *,
    runs: int,
    models: tuple[str, ...],
    threshold: Fraction,
    jobs: int | None,
    check: bool,
    as_json: bool,
    junit: Path | None,
    **options: Any,
) -> None:
    """Measure whether a model picks the right tool.

    FILE holds the cases, and no tool runs. Exits 1 on too many misses or a failed request.
    """
    from toolchat.devtools.measuring.loading import list_unused_files, load_cases
    from toolchat.devtools.measuring.report import Report
    from toolchat.devtools.measuring.runner import CheckRunner

    models = tuple(dict.fromkeys(models))
    settings = _with_first_model(load_settings(options), models)
    prepare_report(junit)

    async def work(workspace: "Workspace", conversation: "Conversation") -> int:
        cases = await load_cases(file, workspace, print_notice)
        problems = await find_missing_tools(workspace)
        if problems and check:
            raise ToolchatError(f"Nothing is checked, since {summarize(problems)}.")
        if problems and any(case.offers_every_tool for case in cases):
            print_error(
                f"The model has fewer tools to choose from, since {summarize(problems)}. "
                "It may score too well. With --check, this fails the job."
            )
        unused = await asyncio.to_thread(list_unused_files, cases, workspace)
        if unused and check:
            raise ToolchatError(" ".join(["Nothing is checked.", *unused]))
        for sentence in unused:
            print_error(f"{sentence} With --check, this fails the job.")
        runner = CheckRunner(workspace, cases, print_notice)
        await runner.add_model(conversation, runs)
        for model in models[1:]:
            other = workspace.new_conversation()
            await other.model.switch(replace(conversation.model.choice, model=model))
            await runner.add_model(other, runs)
            other.subscribe(print_notice)

        report = Report(runner.tallies_by_model, threshold, workspace.mask)
        total = len(report.tallies) * runs
        bar = click.progressbar(
            range(total),
            label="Asking",
            file=sys.stderr,
            show_pos=True,
            hidden=not sys.stderr.isatty(),
        )
        try:
            with bar:
                await runner.run(jobs, lambda: bar.update(1))
        finally:  # What has been paid for is reported, also after Ctrl+C or a refused key.
            if junit is not None:
                await asyncio.to_thread(junit.write_bytes, report.to_junit(file.name))
            _print_report(report, as_json=as_json)
        return 0 if report.passes else 1

    run_headless(settings, work, needs_store=False)


def _with_first_model(settings: Settings, models: Sequence[str]) -> Settings:
    if not models:
        return settings
    from_variables = settings.options.from_variables - {"model"}
    options = replace(settings.options, model=models[0], from_variables=from_variables)
    return Settings.load(options, settings.environment)


def _print_report(report: "Report", *, as_json: bool) -> None:
    for warning in report.list_warnings():
        print_error(warning)
    if as_json:
        print_json(to_json(report.to_json(), indent=1))
        return
    if report.tallies and not any(tally.runs or tally.errors for tally in report.tallies):
        return
    for line in report.list_details():
        print_error(line)
    print_result(format_table(report.list_rows()))
    print_result(report.write_total())
