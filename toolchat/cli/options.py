"""The options that several commands share."""

import os
import shutil
from collections.abc import Callable, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar, get_args

import click
from click.core import ParameterSource

from toolchat.config.mcp.inline import InlineServer
from toolchat.config.options import Options
from toolchat.config.plugin_setup import ToolSource
from toolchat.config.profiles import BUILT_IN
from toolchat.config.schema import Api, AskLevel
from toolchat.config.set_fields import SetField
from toolchat.config.settings import Settings
from toolchat.config.setup_text import FORGETTABLE
from toolchat.core.errors import ConfigError
from toolchat.util.environment import Environment
from toolchat.util.text import repair_surrogates

Command = TypeVar("Command", bound=Callable[..., Any])

FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path)


class _RequestFileType(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value != "-":
            return super().convert(value, param, ctx)
        if os.isatty(0):
            self.fail("- stands for piped input, and there is none.")
        return Path("/dev/stdin")


# A pipe, as in `--request <(pbpaste)`, would resolve to a name that cannot be opened.
REQUEST_FILE = _RequestFileType(exists=True, dir_okay=False, path_type=Path)


def one_of(*choices: str) -> click.Choice[str]:
    return click.Choice(choices, case_sensitive=False)


def exact_text(value: str) -> str:
    """Refuse bytes that are not UTF-8, in a value that would mean something else without them."""
    if repair_surrogates(value) != value:
        raise ValueError("it is not UTF-8 text. Convert it first.")
    return value


def _read_set_field(assignment: str) -> SetField:
    try:
        return SetField.parse(exact_text(assignment))
    except ConfigError as error:
        raise ValueError(current_environment().masker.mask(str(error))) from None


class _ToolSourceType(click.Path):
    """A path that exists, which may have names of functions after it."""

    def __init__(self) -> None:
        super().__init__(exists=True, path_type=Path)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Path:
        source = ToolSource.parse(Path(value))
        if not source.path.exists() and (meant := _find_module_file(str(value))):
            self.fail(f"give a file, not a module, as in: --tools {meant}")
        super().convert(source.path, param, ctx)
        if source.path.is_dir():
            return source.path.resolve()
        if source.path.suffix != ".py" and not source.is_declared:
            self.fail(f"{click.format_filename(value)} is no folder, .py file or .json file.")
        # A link's own name is the namespace's.
        return source.path.parent.resolve() / source.written.name


class _McpSourceType(click.Path):
    """A file of MCP servers, or one server. A file of that name wins."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        written = str(value)
        if os.path.isfile(written):  # noqa: PTH113  Path.is_file raises for a long command.
            return FILE.convert(written, param, ctx)
        name, separator, _ = written.partition("=")
        if "://" in name:
            self.fail("give the server a name, as in NAME=URL.")
        if not separator or "/" in name:
            if not os.path.exists(written):  # noqa: PTH110
                shown = click.format_filename(name)
                self.fail(f"the file {shown!r} does not exist. For a command, write NAME=COMMAND.")
            return FILE.convert(written, param, ctx)
        try:
            return InlineServer.parse(exact_text(written))
        except ValueError as error:
            self.fail(f"{str(error).rstrip('.')}.")


def _find_module_file(written: str) -> str | None:
    """Respell `shop.orders:find`, which is how servers such as uvicorn name a function."""
    module, colon, functions = written.partition(":")
    for root in ("", "src/"):
        file = f"{root}{module.replace('.', '/')}.py"
        if Path(file).is_file():
            return f"{file}{colon}{functions}"
    return None


def _find_python(
    context: click.Context, parameter: click.Parameter, written: str | None
) -> Path | None:
    """Take a path, or a program's name. The last link is kept: it leads out of its environment."""
    if written is None:
        return None
    found = written if Path(written).exists() else shutil.which(written)
    if not found:
        name = click.format_filename(written)
        raise click.BadParameter(f"{name!r} is no interpreter or virtual environment that exists.")
    path = Path(found)
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def _take_only_file(
    context: click.Context, parameter: click.Parameter, paths: tuple[Path, ...]
) -> Path | None:
    """Whoever gives several files expects them merged, so the last must not win in silence."""
    if len(set(paths)) > 1:
        raise click.BadParameter("only one file is read. Join them into one.")
    return paths[0] if paths else None


def _complete_profile(context: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    return [name for name in BUILT_IN if name.startswith(start)]


def _combine(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


json_array_option = click.option(
    "--json",
    "as_json",
    is_flag=True,
    help="Print an array of objects.",
)
workspace_option = click.option(
    "--workspace",
    type=FOLDER,
    help="The folder that tools may touch. Default: this one.",
)
env_file_option = click.option(
    "--env-file",
    type=FILE,
    multiple=True,
    callback=_take_only_file,
    help="A dotenv file for your plugins and MCP servers.",
)
mcp_option = click.option(
    "--mcp",
    type=_McpSourceType(),
    metavar="FILE|NAME=COMMAND|NAME=URL",
    multiple=True,
    help="A file of MCP servers, or one server. Repeatable.",
)
address_options = _combine(
    click.option(
        "--profile",
        metavar="NAME",
        envvar="TOOLCHAT_PROFILE",
        shell_complete=_complete_profile,
        help=f"A server: {', '.join(BUILT_IN)}, or one from the config.",
    ),
    click.option(
        "--base-url",
        metavar="URL",
        type=exact_text,
        envvar="TOOLCHAT_BASE_URL",
        help="Any OpenAI-compatible server.",
    ),
)
api_options = _combine(
    click.option(
        "--api",
        type=one_of(*get_args(Api)),
        help="text is for models with no native tools.",
    ),
    click.option("--strict/--no-strict", default=None, help="Send strict schemas."),
    click.option(
        "--effort", metavar="LEVEL", type=exact_text, help="Reasoning effort, such as low or high."
    ),
    click.option(
        "--set",
        "set_fields",
        metavar="FIELD=VALUE",
        type=_read_set_field,
        multiple=True,
        help="A field of the request, e.g. temperature=0.2. Repeatable.",
    ),
    click.option("--no-stream", is_flag=True, help="Ask for whole replies."),
)
server_options = _combine(
    address_options,
    click.option(
        "--model",
        metavar="NAME",
        type=exact_text,
        envvar="TOOLCHAT_MODEL",
        help="In place of the profile's.",
    ),
    api_options,
)
tool_options = _combine(
    workspace_option,
    click.option(
        "--tools",
        type=_ToolSourceType(),
        multiple=True,
        help="A folder of plugins, FILE.py, FILE.py:FUNCTION,FUNCTION, or FILE.json. Repeatable.",
    ),
    click.option(
        "--python",
        type=click.Path(),
        callback=_find_python,
        help="The interpreter, or virtual environment, for your plugins.",
    ),
    env_file_option,
    click.option("--no-builtin", is_flag=True, help="Leave out the shipped tools."),
    mcp_option,
    click.option(
        "--allow",
        metavar="RULE",
        multiple=True,
        help="Run without asking, e.g. 'fs.write(docs/**)'.",
    ),
    click.option("--deny", metavar="RULE", multiple=True, help="Never run. Deny wins."),
)
stubs_option = click.option(
    "--stubs",
    type=FILE,
    multiple=True,
    callback=_take_only_file,
    help="A TOML file of results to give in place of running tools.",
)
request_option = click.option(
    "--request",
    type=REQUEST_FILE,
    multiple=True,
    callback=_take_only_file,
    help="Start from your own program's request: a JSON body, or a curl command.",
)
ask_option = click.option(
    "--ask",
    type=one_of(*get_args(AskLevel)),
    help="Which calls ask. Default: changes.",
)
turn_options = _combine(
    click.option("--tool-choice", metavar="CHOICE", help="auto, none, required, or a tool's name."),
    click.option("--allowed-tools", metavar="NAME,NAME", help="Only these may be called."),
    click.option("--no-parallel", is_flag=True, help="At most one call a reply."),
    click.option("--system", metavar="TEXT", help="In place of the default system prompt."),
)
chat_options = _combine(
    server_options,
    tool_options,
    stubs_option,
    request_option,
    ask_option,
    turn_options,
    click.option(
        "--continue",
        "continue_latest",
        is_flag=True,
        help="Go on with this workspace's latest session.",
    ),
    click.option("--resume", metavar="ID", help="Go on with any session, in its own setup."),
    click.option(
        "--forget",
        metavar="OPTION",
        type=one_of(*FORGETTABLE),
        multiple=True,
        help="Resume without a remembered option, e.g. no-builtin, tools, server or all.",
    ),
)


def current_environment() -> Environment:
    """Return the environment that the entry point gave to click."""
    environment: Environment = click.get_current_context().obj
    return environment


def load_settings(command_options: Mapping[str, Any]) -> Settings:
    """Merge the options from both sides of the command's name, and read the user's config."""
    context = click.get_current_context()
    root_context = context.find_root()
    values: dict[str, Any] = {}
    if root_context is not context:
        _merge_options(values, root_context, root_context.params)
    _merge_options(values, context, command_options)
    options = Options(**values)
    if options.forget and not (options.resume or options.continue_latest):
        raise ConfigError("--forget needs --continue or --resume. A new session remembers nothing.")
    return Settings.load(options, current_environment())


def _merge_options(
    values: dict[str, Any],
    context: click.Context,
    given: Mapping[str, Any],
) -> None:
    """Add what was given to `values`. Repeatable options add up, and a typed one wins."""
    for name in given.keys() & {field.name for field in fields(Options)}:
        value = given[name]
        source = context.get_parameter_source(name)
        from_variables = values.get("from_variables", frozenset())
        if source is ParameterSource.ENVIRONMENT and name not in values:
            values[name] = value
            values["from_variables"] = from_variables | {name}
        elif source is ParameterSource.COMMANDLINE:
            if name == "set_fields":  # The last one wins, so a repeat counts.
                value = values.get(name, ()) + value
            elif isinstance(value, tuple):
                value = tuple(dict.fromkeys(values.get(name, ()) + value))
            values[name] = value
            values["from_variables"] = from_variables - {name}
