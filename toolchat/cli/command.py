"""The classes of all commands, which give them one form of help and of advice on a wrong use."""

import re
from collections import UserDict
from collections.abc import Collection, Iterator, Mapping, Sequence
from pkgutil import resolve_name
from typing import Any

import click
from click.core import ParameterSource

from toolchat.cli.output import print_error

# A longer list of options is divided into sections.
MAX_UNDIVIDED_OPTIONS = 8
QUOTE_MCP_COMMAND = "Quote a command that has spaces, as in: --mcp 'dev=python server.py'"


class SectionOption(click.Option):
    """An option that several commands share, and that their help lists under a heading."""

    def __init__(self, *arguments: Any, section: str, **attributes: Any) -> None:
        super().__init__(*arguments, **attributes)
        self.section = section


class AdvisedArgument(click.Argument):
    """An argument that says, when it is missing, where to find one."""

    def __init__(self, *arguments: Any, advice: str, **attributes: Any) -> None:
        super().__init__(*arguments, **attributes)
        self.advice = advice


class Command(click.Command):
    """The first paragraph of its docstring is its summary, which must fit on a line."""

    def __init__(
        self,
        *arguments: Any,
        also_heeds: Collection[str] = (),
        too_many_words: str = "",
        mistaken_flags: Mapping[str, str] | None = None,
        **attributes: Any,
    ) -> None:
        """`also_heeds` names options that count before the command's name, but are not its own.

        `too_many_words` is the advice for an argument with spaces that was not quoted.
        `mistaken_flags` has, for another command's option, the one that does its job here.
        """
        super().__init__(*arguments, **attributes)
        self.also_heeds = also_heeds
        self._too_many_words = too_many_words
        self._mistaken_flags = mistaken_flags or {}

    def get_short_help_str(self, limit: int = 0) -> str:
        summary = (self.help or "").strip().partition("\n\n")[0]
        return " ".join(summary.split())

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = [each for each in self.get_params(ctx) if isinstance(each, click.Option)]
        is_divided = len(options) > MAX_UNDIVIDED_OPTIONS
        sections: dict[str, list[tuple[str, str]]] = {"Options": []}
        for option in options:
            heading = "Options"
            if is_divided and isinstance(option, SectionOption):
                heading = option.section
            record = option.get_help_record(ctx)
            assert record is not None, "No option is hidden."
            sections.setdefault(heading, []).append(record)
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        mcp_advice = QUOTE_MCP_COMMAND if self._may_have_split_mcp_command(args) else ""
        too_many_words = f"{self._too_many_words}\n{mcp_advice}".strip()
        checks_extra_words = bool(too_many_words) and not isinstance(self, click.Group)
        if checks_extra_words:
            ctx.allow_extra_args = True
        try:
            extra_words = super().parse_args(ctx, args)
        except click.MissingParameter as error:
            if isinstance(error.param, AdvisedArgument):
                raise click.MissingParameter(error.param.advice, ctx, error.param) from None
            raise
        except click.NoSuchOption as error:
            meant = self._find_meant_option(error.option_name)
            if advice := (f"Did you mean {meant}?" if meant else mcp_advice):
                raise click.NoSuchOption(
                    error.option_name, f"No such option {error.option_name!r}. {advice}", ctx=ctx
                ) from None
            raise
        if extra_words and checks_extra_words and not ctx.resilient_parsing:
            ctx.fail(f"Got unexpected extra arguments. {too_many_words}")
        return extra_words

    def _may_have_split_mcp_command(self, args: Sequence[str]) -> bool:
        """Tell whether `--mcp NAME=PROGRAM` has a word after it that is none of our options."""
        flags = _list_flags(self)
        return "--mcp" in flags and any(
            flag == "--mcp" and re.fullmatch(r"[^=]+=[^\s:]+", value) and after not in flags
            for flag, value, after in zip(args, args[1:], args[2:], strict=False)
        )

    def _find_meant_option(self, flag: str) -> str | None:
        """A choice is often typed as an option of its own, as `--json` for `--format json`."""
        word = flag.removeprefix("--")
        for option in self.params:
            is_choice = isinstance(option.type, click.Choice) and word in option.type.choices
            if is_choice and option.opts[0] == "--format":
                return f"--format {word}"
        return self._mistaken_flags.get(flag)

    def invoke(self, ctx: click.Context) -> Any:
        if not isinstance(self, click.Group):
            name = ctx.command_path.partition(" ")[2]
            for option in self._list_idle_options(ctx):
                flag = "/".join(option.opts + option.secondary_opts)
                print_error(f"toolchat: `{name}` does not use {flag}.")
        return super().invoke(ctx)

    def _list_idle_options(self, context: click.Context) -> list[click.Parameter]:
        """List the options that were typed before this command's name, and that it does not use."""
        root = context.find_root()
        heeded = _list_flags(self).union(self.also_heeds)
        return [
            option
            for option in root.command.params
            if root.get_parameter_source(option.name or "") is ParameterSource.COMMANDLINE
            and heeded.isdisjoint(option.opts)
        ]


class Group(Command, click.Group):
    command_class = Command

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        self.format_commands(ctx, formatter)
        super().format_options(ctx, formatter)

    def list_commands(self, ctx: click.Context) -> list[str]:
        """List the commands as they were given, with the most used first."""
        return list(self.commands)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            flag = error.option_name
            if any(flag in _list_flags(command) for _, command in _walk(self)):
                ctx.fail(f"Write {flag} after the command's name.")
            raise

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name = args[0]
        if name not in self.commands and not name.startswith("-") and not ctx.resilient_parsing:
            ctx.fail(f"No such command {name!r}. {self._advise_on(name, ctx)}")
        return super().resolve_command(ctx, args)

    def _advise_on(self, name: str, context: click.Context) -> str:
        from difflib import get_close_matches

        if name in ("help", "version"):
            return f"Did you mean --{name}?"
        everywhere = _walk(context.find_root().command)
        meant = [f"toolchat {' '.join(words)}" for words, _ in everywhere if words[-1] == name]
        if not meant:
            similar = get_close_matches(name, self.commands, n=1, cutoff=0.7)
            meant = [f"{context.command_path} {each}" for each in similar]
        if meant:
            return f"Did you mean {' or '.join(f'`{line}`' for line in meant)}?"
        if context.parent is None:
            return 'To chat, give no command. To send one prompt, write: toolchat run "PROMPT"'
        return f"Choose from: {', '.join(self.commands)}."


class LazyCommands(UserDict[str, Any]):
    """A group's commands, each given as `module:function` and imported when it is asked for."""

    def __getitem__(self, name: str) -> click.Command:
        command: click.Command = resolve_name(self.data[name])
        return command


def _list_flags(command: click.Command) -> set[str]:
    return {flag for parameter in command.params for flag in parameter.opts}


def _walk(command: click.Command) -> Iterator[tuple[list[str], click.Command]]:
    """Yield every command below this one, with the words that lead to it."""
    if isinstance(command, click.Group):
        for name, child in command.commands.items():
            yield [name], child
            for words, descendant in _walk(child):
                yield [name, *words], descendant
