"""The options that several commands share."""

import os
import shlex
import shutil
from collections.abc import Callable, Mapping
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, get_args

import click
from click.core import ParameterSource

from toolchat.cli.command import QUOTE_MCP_COMMAND, SectionOption
from toolchat.config.mcp.inline import InlineServer
from toolchat.config.mcp.runners import guess_command, needs_arguments
from toolchat.config.options import Options
from toolchat.config.profiles import BUILT_IN
from toolchat.config.schema import Api, AskLevel
from toolchat.config.set_fields import SetField
from toolchat.config.settings import Settings
from toolchat.config.setup_text import FORGETTABLE
from toolchat.core.errors import ConfigError
from toolchat.util.environment import Environment
from toolchat.util.text import repair_surrogates

Function = TypeVar("Function", bound=Callable[..., Any])

FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path)


class _InputFileType(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value != "-":
            return super().convert(value, param, ctx)
        if os.isatty(0):
            self.fail("- stands for piped input, and there is none.")
        return Path("/dev/stdin")


# A pipe, as in `--request <(pbpaste)`, would resolve to a name that cannot be opened.
INPUT_FILE = _InputFileType(exists=True, dir_okay=False, path_type=Path)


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
        from toolchat.config.plugin_setup import ToolSource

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
            shown = click.format_filename(written)
            if command := guess_command(shown):
                meant = shlex.quote(f"{Path(shown).stem}={command}")
                self.fail(f"a script needs a name and a command, as in: --mcp {meant}")
            return FILE.convert(written, param, ctx)
        name, separator, target = written.partition("=")
        if "://" in name:
            self.fail("give the server a name, as in NAME=URL.")
        if not separator or "/" in name:
            if not os.path.exists(written):  # noqa: PTH110
                shown = click.format_filename(name)
                self.fail(f"the file {shown!r} does not exist. For a command, write NAME=COMMAND.")
            return FILE.convert(written, param, ctx)
        if len(target.split()) == 1 and "://" not in target and needs_arguments(target):
            self.fail(f"{Path(target).name} alone is no server. {QUOTE_MCP_COMMAND}")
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


def _combine(*decorators: Callable[[Any], Any]) -> Callable[[Function], Function]:
    def decorate(command: Function) -> Function:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


_server_option = partial(click.option, cls=SectionOption, section="Server and model")
_tool_option = partial(click.option, cls=SectionOption, section="Tools")
_rule_option = partial(click.option, cls=SectionOption, section="Approval and rules")
_turn_option = partial(click.option, cls=SectionOption, section="Turns")
_session_option = partial(click.option, cls=SectionOption, section="Session")

json_array_option = click.option(
    "--json",
    "as_json",
    is_flag=True,
    help="Print a JSON array of objects.",
)
workspace_option = _tool_option(
    "--workspace",
    type=FOLDER,
    metavar="DIR",
    help="The folder that tools may touch. Default: this one.",
)
env_file_option = _tool_option(
    "--env-file",
    type=FILE,
    multiple=True,
    callback=_take_only_file,
    help="A dotenv file for your plugins and MCP servers.",
)
mcp_option = _tool_option(
    "--mcp",
    type=_McpSourceType(),
    metavar="SERVER",
    multiple=True,
    help="MCP servers: FILE, NAME=COMMAND or NAME=URL. Repeatable.",
)
address_options = _combine(
    _server_option(
        "--profile",
        metavar="NAME",
        envvar="TOOLCHAT_PROFILE",
        shell_complete=_complete_profile,
        help=f"A server: {', '.join(BUILT_IN)}, or one from the config.",
    ),
    _server_option(
        "--base-url",
        metavar="URL",
        type=exact_text,
        envvar="TOOLCHAT_BASE_URL",
        help="The address of any compatible server.",
    ),
)
api_option = _server_option(
    "--api",
    metavar="NAME",
    type=one_of(*get_args(Api)),
    help="chat, responses, messages, or text for a model with no native tool calling.",
)
api_options = _combine(
    api_option,
    _server_option("--strict/--no-strict", default=None, help="Send strict schemas."),
    _server_option(
        "--effort", metavar="LEVEL", type=exact_text, help="Reasoning effort, such as low or high."
    ),
    _server_option(
        "--set",
        "set_fields",
        metavar="FIELD=VALUE",
        type=_read_set_field,
        multiple=True,
        help="A request's field, such as seed=1. Repeatable.",
    ),
    _server_option("--no-stream", is_flag=True, help="Ask for whole replies."),
)
server_options = _combine(
    address_options,
    _server_option(
        "--model",
        metavar="NAME",
        type=exact_text,
        envvar="TOOLCHAT_MODEL",
        help="The model. Default: the profile's.",
    ),
    api_options,
)
tool_options = _combine(
    _tool_option(
        "--tools",
        type=_ToolSourceType(),
        multiple=True,
        help="Your tools: a folder of plugins, FILE.py, FILE.py:FUNCTION or FILE.json. Repeatable.",
    ),
    mcp_option,
    _tool_option("--no-builtin", is_flag=True, help="Leave out the shipped tools."),
    _tool_option(
        "--python",
        type=click.Path(),
        callback=_find_python,
        help="The interpreter or virtual environment for your plugins.",
    ),
    env_file_option,
    workspace_option,
    _rule_option(
        "--allow",
        metavar="RULE",
        multiple=True,
        help="Run without approval, as in 'fs.write(docs/**)'. Repeatable.",
    ),
    _rule_option("--deny", metavar="RULE", multiple=True, help="Never run. Deny wins. Repeatable."),
)
stubs_option = _tool_option(
    "--stubs",
    type=FILE,
    multiple=True,
    callback=_take_only_file,
    help="A TOML file of results to give in place of running tools.",
)
request_option = _session_option(
    "--request",
    type=INPUT_FILE,
    multiple=True,
    callback=_take_only_file,
    help="Start from a request: a JSON body or a curl command.",
)
ask_option = _rule_option(
    "--ask",
    metavar="LEVEL",
    type=one_of(*get_args(AskLevel)),
    help="What needs approval: all, changes (default) or irreversible.",
)
turn_options = _combine(
    _turn_option("--system", metavar="TEXT", help="The system prompt."),
    _turn_option("--tool-choice", metavar="CHOICE", help="auto, none, required, or a tool's name."),
    _turn_option("--allowed-tools", metavar="NAME,NAME", help="Only these tools may be called."),
    _turn_option("--no-parallel", is_flag=True, help="At most one call in a reply."),
)
chat_options = _combine(
    server_options,
    tool_options,
    stubs_option,
    ask_option,
    turn_options,
    _session_option(
        "--continue",
        "continue_latest",
        is_flag=True,
        help="Resume this workspace's latest session.",
    ),
    _session_option("--resume", metavar="ID", help="Resume any session, with its options."),
    _session_option(
        "--forget",
        metavar="OPTION",
        type=one_of(*FORGETTABLE),
        multiple=True,
        help="Resume without an option, such as tools, server or all.",
    ),
    request_option,
)

# The key of the server that these choose is masked in a call, even if no model is asked.
KEY_FLAGS = ("--profile", "--base-url")


def given_before_command(name: str) -> Any:
    """Return what `toolchat` itself was given for an option. `load_settings` needs no such help."""
    return click.get_current_context().find_root().params.get(name)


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
        # Even an option that the command does not use is stored with its session.
        _merge_options(values, root_context, root_context.params)
    _merge_options(values, context, command_options)
    options = Options(**values)
    can_resume = "forget" in command_options
    if can_resume and options.forget and not (options.resume or options.continue_latest):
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
