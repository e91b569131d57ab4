"""`toolchat tools`: tools without a chat."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from toolchat import paths
from toolchat.cli.options import FILE, complain, launch, say, server_options, table, tool_options
from toolchat.cli.run import with_chat
from toolchat.config.schema import Profile
from toolchat.errors import ToolchatError
from toolchat.text import counted, one_line, to_json

if TYPE_CHECKING:
    from toolchat.engine.chat import Chat
    from toolchat.engine.inventory import Item


async def _loaded(chat: "Chat") -> list["Item"]:
    from toolchat.engine.inventory import inventory

    await chat.bench.refresh()
    await chat.bench.catalog.wait()
    return inventory(chat.bench, chat.connection.profile if chat.connection else Profile())


@click.group()
def tools() -> None:
    """List, call, lint, check and scaffold tools."""


@tools.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print an array of objects.")
@tool_options
@server_options
def list_tools(as_json: bool, **given: Any) -> None:
    """List the tools, with the estimated tokens of each."""

    async def work(chat: "Chat") -> int:
        items = await _loaded(chat)
        rows: list[dict[str, Any]] = [
            {"name": i.spec.name, "effect": i.spec.effect, "state": i.state, "tokens": i.tokens}
            | {"description": i.spec.description, "source": i.spec.file}
            for i in items
        ]
        cells = [[r["name"], r["effect"], r["state"], f"~{r['tokens']}", one_line(r["description"], 70)] for r in rows]
        say(to_json(rows, indent=1) if as_json else table([["NAME", "EFFECT", "STATE", "TOKENS", ""], *cells]))
        return 0

    with_chat(launch(given), work)


@tools.command()
@click.argument("name")
@tool_options
@server_options
def show(name: str, **given: Any) -> None:
    """Print exactly what the model is sent for a tool."""

    async def work(chat: "Chat") -> int:
        from toolchat.toolbox.catalog import find_tool

        items = {item.spec.name: item for item in await _loaded(chat)}
        if (spec := find_tool(chat.bench.catalog.tools, name)) is None:
            raise ToolchatError(f"No tool is named {name!r}. `toolchat tools list` shows them.")
        item = items[spec.name]
        say(f"{spec.name}: {spec.effect}, {item.state}, about {item.tokens} tokens, from {spec.file}:{spec.line}")
        say(item.definition(indent=2) + (f"\nSent without strict: {item.lax_reason}." if item.lax_reason else ""))
        return 0

    with_chat(launch(given), work)


@tools.command()
@click.argument("name")
@click.argument("arguments", metavar="JSON", default="{}")
@tool_options
def call(name: str, arguments: str, **given: Any) -> None:
    """Call a tool. Typing this is the approval; validation and deny rules still hold."""
    from toolchat.engine.approval import Answer, Question

    async def approve(question: Question) -> Answer:
        return Answer("approve", question, by="the command line")

    async def work(chat: "Chat") -> int:
        await _loaded(chat)
        chat.approver = approve
        ended = await chat.call(name, arguments)
        if ended.debug:
            complain(ended.debug)
        (say if ended.state == "done" else complain)(ended.result)
        return 0 if ended.state == "done" else 1

    with_chat(launch(given), work)


@tools.command()
@tool_options
def lint(**given: Any) -> None:
    """Report what would confuse a model. Exits 1 on a finding."""
    from toolchat.engine.offer import MOST_UP_FRONT
    from toolchat.toolbox.lint import lint as find_faults

    async def work(chat: "Chat") -> int:
        items = await _loaded(chat)
        # An MCP server's descriptions are not the user's to mend.
        plugins = [space for space in chat.bench.catalog.namespaces.values() if Path(space.source).is_absolute()]
        findings = find_faults(plugins, MOST_UP_FRONT)
        say("\n".join([*map(str, findings), f"{counted(len(findings), 'finding')} in {counted(len(items), 'tool')}."]))
        return 1 if findings else 0

    with_chat(launch(given), work)


@tools.command()
@click.argument("file", type=FILE)
@click.option(
    "-n", "--runs", type=click.IntRange(1, 1000), default=5, show_default=True, help="Times to ask each case."
)
@tool_options
@server_options
def check(file: Path, runs: int, **given: Any) -> None:
    """Measure whether a model picks the right tool. No tool runs. Exits 1 on a miss."""
    from toolchat.engine.cases import HIT, NO_CALL, read_cases, run_case

    async def work(chat: "Chat") -> int:
        await _loaded(chat)
        cases = read_cases(file, chat.bench.catalog.tools)
        if chat.connection:
            await chat.connection.settle_model()
        rows, hits, total = [["HITS", "EXPECTED", "PROMPT", "INSTEAD"]], 0, len(cases) * runs
        with click.progressbar(range(total), label="Asking", file=sys.stderr, show_pos=True) as bar:
            for case in cases:
                outcomes = await run_case(chat, case, runs, lambda: bar.update(1))
                hits += (hit := outcomes.pop(HIT, 0))
                instead = ", ".join(f"{name} ×{count}" for name, count in outcomes.most_common())
                rows.append([f"{hit}/{runs}", case.tool or NO_CALL, one_line(case.prompt, 50), instead])
        say(f"{table(rows)}\n{hits} of {total} ({hits / max(total, 1):.0%})")
        return 0 if hits == total else 1

    with_chat(launch(given), work)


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
    from toolchat.toolbox.scaffold import scaffold

    path = scaffold(namespace, folders[-1] if folders else paths.config_folder() / "tools")
    where = f" --tools {path.parent}" if folders else ""
    say(f"""Wrote {path}\nTry it: toolchat tools call {path.stem}.greet '{{"name": "Ada"}}'{where}""")
