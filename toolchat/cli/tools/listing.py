"""`toolchat tools list`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from toolchat.cli.command import Command
from toolchat.cli.headless import run_headless
from toolchat.cli.options import json_array_option, load_settings, server_options, tool_options
from toolchat.cli.output import format_table, print_error, print_json, print_result
from toolchat.cli.problems import (
    LoadProblem,
    find_failed_checks,
    find_load_problems,
    print_failed_checks,
    summarize,
)
from toolchat.core.tools import Json
from toolchat.util.folders import PROJECT_FOLDER
from toolchat.util.text import one_line, to_json

if TYPE_CHECKING:
    from toolchat.engine.conversation import Conversation
    from toolchat.engine.toolbox import ToolListing
    from toolchat.engine.workspace import Workspace

MAX_DESCRIPTION_CHARS = 70

_HEADING = ["NAME", "EFFECT", "STATE", "TOKENS", ""]


@click.command("list", cls=Command, too_many_words="Name your tools with --tools or --mcp.")
@json_array_option
@click.option("--check", is_flag=True, help="Exit 1 if a tool did not load.")
@tool_options
@server_options
def list_tools(as_json: bool, check: bool, **options: Any) -> None:
    """List the tools with their tokens, and what did not load."""
    from toolchat.devtools.definitions import find_profile

    async def work(workspace: "Workspace", conversation: "Conversation") -> int:
        await workspace.tools.load_all()
        listings = workspace.tools.list_for(find_profile(workspace.settings))
        problems = await find_load_problems(workspace)
        if as_json:
            objects = [_to_object(listing) for listing in listings]
            print_json(workspace.mask(to_json(objects, indent=1)))
        elif listings or problems:
            rows = [_to_row(listing, workspace) for listing in listings]
            print_result(format_table([_HEADING, *rows, *map(_to_problem_row, problems)]))
        # An empty array is a whole answer from a server that has only prompts or resources.
        has_server = any(each.kind == "mcp" for each in workspace.tools.namespaces)
        if not listings and (problems or not (as_json and has_server)):
            print_error(_explain_no_tools(problems, workspace))
        causes = await find_failed_checks(workspace) if check else []
        print_failed_checks(causes, workspace)
        return 1 if causes else 0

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


def _to_row(listing: "ToolListing", workspace: "Workspace") -> list[str]:
    spec = listing.spec
    description = one_line(workspace.mask(spec.description), MAX_DESCRIPTION_CHARS)
    return [spec.name, spec.effect, listing.state, f"~{listing.estimated_tokens}", description]


def _to_problem_row(problem: LoadProblem) -> list[str]:
    name = problem.namespace or f"{PROJECT_FOLDER}/"
    return [name, "-", problem.state, "-", one_line(problem.cause, MAX_DESCRIPTION_CHARS)]


def _explain_no_tools(problems: Sequence[LoadProblem], workspace: "Workspace") -> str:
    if problems:
        return f"There is no tool to list, since {summarize(problems)}."
    names = ", ".join(namespace.name for namespace in workspace.tools.namespaces)
    if names:
        return f"There are no tools in {names}."
    return (
        "There are no tools: --no-builtin leaves out the shipped ones, and no plugin or MCP server "
        "was found. Name yours with --tools or --mcp, or start one with `toolchat tools new`."
    )
