"""The options that several commands share, and safe printing."""

from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import click
from click.core import ParameterSource

from toolchat.config.profiles import BUILT_IN
from toolchat.config.reading import read_config
from toolchat.config.schema import Config
from toolchat.config.settings import Options, Server, choose_server
from toolchat.errors import ConfigError
from toolchat.text import visible

Command = TypeVar("Command", bound=Callable[..., Any])
FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path)


def one_of(*choices: str) -> click.Choice[str]:
    return click.Choice(choices, case_sensitive=False)


def _profiles(context: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    return [name for name in BUILT_IN if name.startswith(start)]


def _together(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def apply(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


address_options = _together(
    click.option(
        "--profile",
        metavar="NAME",
        envvar="TOOLCHAT_PROFILE",
        shell_complete=_profiles,
        help=f"A server: {', '.join(BUILT_IN)}, or one from the config.",
    ),
    click.option("--base-url", metavar="URL", envvar="TOOLCHAT_BASE_URL", help="Any OpenAI-compatible server."),
)
server_options = _together(
    address_options,
    click.option("--model", metavar="NAME", envvar="TOOLCHAT_MODEL", help="In place of the profile's."),
    click.option("--api", type=one_of("chat", "responses", "text"), help="text is for models with no native tools."),
    click.option("--strict/--no-strict", default=None, help="Send strict schemas."),
    click.option("--effort", metavar="LEVEL", help="Reasoning effort, such as low or high."),
)
workspace_option = click.option("--workspace", type=FOLDER, help="The folder that tools may touch. Default: this one.")
tool_options = _together(
    workspace_option,
    click.option("--tools", type=FOLDER, multiple=True, help="A folder of plugins. Repeatable."),
    click.option("--no-builtin", is_flag=True, help="Leave out the shipped tools."),
    click.option("--mcp", type=FILE, multiple=True, help="An mcpServers JSON file. Repeatable."),
    click.option("--allow", metavar="RULE", multiple=True, help="Run without asking, e.g. 'fs.write(docs/**)'."),
    click.option("--deny", metavar="RULE", multiple=True, help="Never run. Deny wins."),
)
chat_options = _together(
    server_options,
    tool_options,
    click.option("--ask", type=one_of("all", "changes", "irreversible"), help="Which calls ask. Default: changes."),
    click.option("--tool-choice", metavar="CHOICE", help="auto, none, required, or a tool's name."),
    click.option("--allowed-tools", metavar="NAME,NAME", help="Only these may be called."),
    click.option("--no-parallel", is_flag=True, help="At most one call a reply."),
    click.option("--system", metavar="TEXT", help="In place of the default system prompt."),
    click.option("--continue", "continue_latest", is_flag=True, help="Go on with this workspace's latest session."),
    click.option("--resume", metavar="ID", help="Go on with any session."),
)


class Launch(NamedTuple):
    options: Options
    config: Config
    server: Server | None


def launch(given: dict[str, Any]) -> Launch:
    """Options count on either side of the command's name."""
    context, values = click.get_current_context(), dict[str, Any]()
    for source, params in ((context.find_root(), context.find_root().params), (context, given)):
        for name in params.keys() & {field.name for field in fields(Options)}:
            origin = source.get_parameter_source(name)
            if origin is ParameterSource.COMMANDLINE and isinstance(params[name], tuple):
                values[name] = tuple(dict.fromkeys((*values.get(name, ()), *params[name])))
            elif origin is ParameterSource.COMMANDLINE or (
                origin is ParameterSource.ENVIRONMENT and name not in values
            ):
                values[name] = params[name]
    options, config = Options(**values), read_config()
    if options.resume and options.continue_latest:
        raise ConfigError("--continue and --resume name different sessions. Give one of them.")
    return Launch(options, config, choose_server(options, config))


def say(text: str) -> None:
    click.echo(visible(text))


def complain(text: str) -> None:
    click.echo(visible(text), err=True)


def table(rows: list[list[str]]) -> str:
    from rich.cells import cell_len, set_cell_size

    rows = [[visible(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(set_cell_size, row, widths)).rstrip() for row in rows)
