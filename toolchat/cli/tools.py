"""`toolchat tools`, which works with tools without a chat."""

import asyncio
import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from toolchat.cli.headless import run_headless
from toolchat.cli.options import (
    FILE,
    current_environment,
    exact_text,
    json_array_option,
    load_settings,
    server_options,
    tool_options,
)
from toolchat.cli.output import format_table, print_error, print_result
from toolchat.core.approval import ApprovalRequest, Approve
from toolchat.core.errors import ToolchatError
from toolchat.core.events import Event, Mended
from toolchat.core.tools import Json, find_tool
from toolchat.util.formatting import pluralize
from toolchat.util.text import one_line, to_json

if TYPE_CHECKING:
    from toolchat.engine.conversation import Conversation
    from toolchat.engine.toolbox import ToolListing
    from toolchat.engine.workspace import Workspace


@click.group()
def tools() -> None:
    """List, call, lint, check and scaffold tools."""


@tools.command("list")
@json_array_option
@tool_options
@server_options
def list_tools(as_json: bool, **options: Any) -> None:
    """List the tools, with the estimated tokens of each."""

    async def work(workspace: "Workspace", conversation: "Conversation") -> int:
        await workspace.tools.load_all()
        listings = workspace.tools.list_for(conversation.model.profile)
        if as_json:
            print_result(to_json([_to_object(listing) for listing in listings], indent=1))
        else:
            heading = ["NAME", "EFFECT", "STATE", "TOKENS", ""]
            print_result(format_table([heading, *map(_to_row, listings)]))
        return 0

    run_headless(load_settings(options), work)


def _to_object(listing: "ToolListing") -> Json:
    return {
        "name": listing.spec.name,
        "effect": listing.spec.effect,
        "state": listing.state,
        "tokens": listing.estimated_tokens,
        "description": listing.spec.description,
        "source": listing.spec.file,
    }


def _to_row(listing: "ToolListing") -> list[str]:
    spec = listing.spec
    tokens = f"~{listing.estimated_tokens}"
    return [spec.name, spec.effect, listing.state, tokens, one_line(spec.description, 70)]


@tools.command()
@click.argument("name")
@tool_options
@server_options
def show(name: str, **options: Any) -> None:
    """Print exactly what the model is sent for a tool."""

    async def work(workspace: "Workspace", conversation: "Conversation") -> int:
        await workspace.tools.load_all()
        spec = find_tool(workspace.tools.specs, name)
        for listing in workspace.tools.list_for(conversation.model.profile):
            if listing.spec == spec:
                _print_listing(listing)
                return 0
        raise ToolchatError(f"No tool is named {name!r}. `toolchat tools list` shows them.")

    run_headless(load_settings(options), work)


def _print_listing(listing: "ToolListing") -> None:
    spec = listing.spec
    print_result(
        f"{spec.name}: {spec.effect}, {listing.state}, about {listing.estimated_tokens} tokens, "
        f"from {spec.file}:{spec.line}"
    )
    definition = listing.definition
    print_result(definition.render(indent=2))
    for mend in spec.schema_mends:
        print_result(f"Schema mended: {mend}")
    if definition.lax_reason is not None:
        print_result(f"Sent without strict: {definition.lax_reason}.")


@tools.command()
@click.argument("name")
@click.argument("arguments", metavar="JSON", type=exact_text, default="{}")
@tool_options
def call(name: str, arguments: str, **options: Any) -> None:
    """Call a tool. Typing this is the approval; validation and deny rules still hold."""

    async def approve(request: ApprovalRequest) -> Approve:
        return Approve(request, by="the command line")

    async def work(workspace: "Workspace", conversation: "Conversation") -> int:
        await workspace.tools.load_all()
        conversation.subscribe(_print_mends)
        ended = await conversation.call(name, arguments)
        if ended.debug:
            print_error(ended.debug)
        if ended.state != "done":
            print_error(ended.result)
            return 1
        print_result(ended.result)
        return 0

    run_headless(load_settings(options), work, approve)


def _print_mends(event: Event) -> None:
    if isinstance(event, Mended):
        for remark in event.remarks:
            print_error(remark)


@tools.command()
@tool_options
def lint(**options: Any) -> None:
    """Report what would confuse a model. Exits 1 on a finding."""
    from toolchat.devtools.lint import lint_namespaces
    from toolchat.engine.toolbox import MAX_UP_FRONT

    async def work(workspace: "Workspace", conversation: "Conversation") -> int:
        await workspace.tools.load_all()
        # An MCP server's descriptions are not the user's to mend.
        plugins = [each for each in workspace.tools.namespaces if each.kind != "mcp"]
        findings = lint_namespaces(plugins, MAX_UP_FRONT)
        for finding in findings:
            print_result(str(finding))
        # These are no findings: the tool works here, and may not be the user's to change.
        for spec in workspace.tools.specs:
            for mend in spec.schema_mends:
                print_result(f"note: {spec.name}: schema mended: {mend}")
        tool_count = len(workspace.tools.specs)
        print_result(f"{pluralize(len(findings), 'finding')} in {pluralize(tool_count, 'tool')}.")
        return 1 if findings else 0

    run_headless(load_settings(options), work)


@tools.command()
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
def check(file: Path, runs: int, **options: Any) -> None:
    """Measure whether a model picks the right tool. No tool runs. Exits 1 on a miss."""
    from toolchat.devtools.cases import read_cases
    from toolchat.devtools.checks import NO_CALL, check_case

    async def work(workspace: "Workspace", conversation: "Conversation") -> int:
        await workspace.tools.load_all()
        cases = await asyncio.to_thread(read_cases, file, workspace.tools.specs)
        if conversation.model.server is not None:  # If no model is chosen, say so before the bar.
            await conversation.model.settle()
        total = len(cases) * runs
        total_hits = 0
        rows = [["HITS", "EXPECTED", "PROMPT", "INSTEAD"]]

        with click.progressbar(range(total), label="Asking", file=sys.stderr, show_pos=True) as bar:
            for case in cases:
                misses: Counter[str] = Counter()
                for _ in range(runs):
                    miss = await check_case(case, conversation, workspace.tools)
                    if miss is not None:
                        misses[miss.instead] += 1
                    bar.update(1)
                hits = runs - misses.total()
                total_hits += hits
                instead = ", ".join(f"{what} ×{count}" for what, count in misses.most_common())
                prompt = one_line(case.prompt, 50)
                rows.append([f"{hits}/{runs}", case.tool or NO_CALL, prompt, instead])

        print_result(format_table(rows))
        print_result(f"{total_hits} of {total} ({total_hits / max(total, 1):.0%})")
        return 0 if total_hits == total else 1

    run_headless(load_settings(options), work)


@tools.command()
@click.argument("namespace")
@click.option(
    "--tools",
    "folders",
    type=click.Path(file_okay=False, path_type=Path),
    multiple=True,
    help="The folder to write to. Default: tools/ in the config folder.",
)
def new(namespace: str, folders: tuple[Path, ...]) -> None:
    """Write a plugin to start from."""
    from toolchat.devtools.scaffold import write_plugin

    folder = folders[-1] if folders else current_environment().folders.plugins
    path = write_plugin(namespace, folder)
    command = f"""toolchat tools call {path.stem}.greet '{{"name": "Ada"}}'"""
    if folders:
        command += f" --tools {path.parent}"
    print_result(f"Wrote {path}\nTry it: {command}")
