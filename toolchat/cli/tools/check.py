"""`toolchat tools check`."""

import asyncio
import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from toolchat.cli.headless import run_headless
from toolchat.cli.options import FILE, load_settings, server_options, tool_options
from toolchat.cli.output import format_table, print_result
from toolchat.core.errors import ToolchatError
from toolchat.util.text import one_line

if TYPE_CHECKING:
    from toolchat.engine.conversation import Conversation
    from toolchat.engine.workspace import Workspace


@click.command("check")
@click.argument("file", type=FILE)
@click.option(
    "-n",
    "--runs",
    type=click.IntRange(1, 1000),
    default=5,
    show_default=True,
    help="Times to ask each case.",
)
@tool_options
@server_options
def check_choices(file: Path, runs: int, **options: Any) -> None:
    """Measure whether a model picks the right tool. No tool runs. Exits 1 on a miss."""
    from toolchat.devtools.cases.reading import read_cases
    from toolchat.devtools.checks import prepare_checks, run_case

    async def work(workspace: "Workspace", conversation: "Conversation") -> int:
        await workspace.tools.load_all()
        cases = await asyncio.to_thread(read_cases, file, workspace.tools.specs)
        await prepare_checks(cases, conversation)
        total = len(cases) * runs
        total_hits = 0
        rows = [["HITS", "EXPECTED", "PROMPT", "INSTEAD"]]

        with click.progressbar(range(total), label="Asking", file=sys.stderr, show_pos=True) as bar:
            for case in cases:
                misses: Counter[str] = Counter()
                for _ in range(runs):
                    run = await run_case(case, conversation)
                    if run.outcome == "error":
                        raise ToolchatError(run.detail)
                    if run.outcome == "miss":
                        misses[run.instead] += 1
                    bar.update(1)
                hits = runs - misses.total()
                total_hits += hits
                instead = ", ".join(f"{what} ×{count}" for what, count in misses.most_common())
                prompt = one_line(case.title, 50)
                rows.append([f"{hits}/{runs}", case.expected, prompt, instead])

        print_result(format_table(rows))
        print_result(f"{total_hits} of {total} ({total_hits / max(total, 1):.0%})")
        return 0 if total_hits == total else 1

    run_headless(load_settings(options), work)
