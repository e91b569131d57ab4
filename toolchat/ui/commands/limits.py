"""The command that shows and changes how much a turn may spend."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import asdict, replace
from functools import partial

from toolchat.config.files import read_user_config
from toolchat.config.limits import raise_limit, read_amount, save_limits
from toolchat.config.schema import Limits
from toolchat.core.errors import ToolchatError
from toolchat.core.events import LimitName
from toolchat.ui.commands.arguments import DEFAULT, read_choice
from toolchat.ui.commands.context import Command, CommandContext
from toolchat.ui.dialogs.checked_prompt import CheckedPrompt
from toolchat.ui.dialogs.picker import Choice, Picker
from toolchat.util.formatting import format_count, pluralize

# These are new amounts by the names of their limits. None unsets one.
_Amounts = Mapping[str, int | None]
_Step = Callable[[], Awaitable[None]]

_SAVE = "save"
# Each limit counts a thing, within some scope.
_UNITS = {
    "calls": ("call", "a turn"),
    "turn_chars": ("character", "of results a turn"),
    "result_chars": ("character", "a result"),
}
_ALL_UNSET: _Amounts = dict.fromkeys(_UNITS)


async def change_limits(context: CommandContext, argument: str) -> None:
    if not argument:
        step = await context.tasks.show(Picker(_make_title(context), _list_steps(context)))
        if step is not None:
            await step()
        return

    words = argument.lower().replace("=", " ").split()
    should_save = words[-1:] == [_SAVE]
    if should_save:
        words.pop()
    if should_save and not words:
        await _save_current(context)
    elif words == [DEFAULT]:
        await _apply(context, _ALL_UNSET, should_save=should_save)
    else:
        await _apply(context, _read_amounts(context, words), should_save=should_save)


# Reading the argument


def _read_amounts(context: CommandContext, words: list[str]) -> _Amounts:
    """Read words that are names and amounts by turns."""
    names = [choice for choice in _list_arguments(context) if choice.value in _UNITS]
    amounts = {}
    remaining = iter(words or [""])
    for word in remaining:
        name = read_choice("limits", word, names)
        amounts[name] = _read_amount(name, next(remaining, ""))
    return amounts


def _read_amount(name: str, text: str) -> int | None:
    if text.lower() == DEFAULT:
        return None
    amount = read_amount(text)
    if amount is None:
        raise ToolchatError(f"{name} takes a whole number above 0, such as 40 or 100k, or default.")
    return amount


def _list_arguments(context: CommandContext) -> list[Choice[str]]:
    limits = context.workspace.limits
    return [
        *(Choice(name, name, _describe(limits, name)) for name in _UNITS),
        Choice(DEFAULT, DEFAULT, "unset all three"),
        Choice(_SAVE, _SAVE, "keep the limits for good, in config.toml"),
    ]


# The picker


def _make_title(context: CommandContext) -> str:
    reached = context.conversation.status.reached_limit
    if reached is None:
        return "Limits"
    return f"Limits · the turn stopped at its limit of {_UNITS[reached][0]}s"


def _list_steps(context: CommandContext) -> list[Choice[_Step]]:
    limits = context.workspace.limits
    status = context.conversation.status
    steps: list[Choice[_Step]] = []
    if status.reached_limit is not None:
        steps += _list_raises(context, status.reached_limit)

    spent = {"calls": status.turn_calls, "turn_chars": status.turn_result_chars}
    for name in _UNITS:
        detail = _describe(limits, name)
        if name in spent:
            detail = f"{spent[name]:,} of {detail}"
        steps.append(Choice(partial(_ask_for_amount, context, name), name, detail))

    unset = partial(_apply, context, _ALL_UNSET, should_save=False)
    steps.append(Choice(unset, DEFAULT, "unset all three"))
    steps.append(Choice(partial(_save_current, context), _SAVE, "keep these, in config.toml"))
    return steps


def _list_raises(context: CommandContext, reached: LimitName) -> list[Choice[_Step]]:
    limits = context.workspace.limits
    amounts = _find_differences(limits, raise_limit(limits, reached))
    described = ", ".join(f"{name} {format_count(amount)}" for name, amount in amounts.items())
    go_on = partial(_raise_and_go_on, context, amounts)
    return [
        Choice(partial(go_on, should_save=False), "Raise for now and go on", described),
        Choice(
            partial(go_on, should_save=True), "Raise for good and go on", "the same, in config.toml"
        ),
    ]


async def _raise_and_go_on(
    context: CommandContext, amounts: _Amounts, *, should_save: bool
) -> None:
    await _apply(context, amounts, should_save=should_save)
    # A queued message may have begun another turn, after which a retry would fork the session.
    if context.conversation.status.reached_limit is not None:
        context.turns.retry()


async def _ask_for_amount(context: CommandContext, name: str) -> None:
    async def check(text: str) -> _Amounts:
        return {name: _read_amount(name, text)}

    noun, scope = _UNITS[name]
    prompt = CheckedPrompt(
        f"How many {noun}s {scope}?",
        check,
        note="A number such as 40 or 100k, or default",
        value=str(getattr(context.workspace.limits, name)),
    )
    amounts = await context.tasks.show(prompt)
    if amounts is not None:
        await _apply(context, amounts, should_save=False)


# Changing them


async def _save_current(context: CommandContext) -> None:
    await _apply(context, asdict(context.workspace.limits), should_save=True)


async def _apply(context: CommandContext, amounts: _Amounts, *, should_save: bool) -> None:
    workspace = context.workspace
    folders = workspace.settings.environment.folders
    if should_save:
        await asyncio.to_thread(save_limits, folders.config_file, amounts)

    values = {name: amount for name, amount in amounts.items() if amount is not None}
    if len(values) < len(amounts):
        config = await asyncio.to_thread(read_user_config, folders.config_file)
        values = {name: getattr(config.limits, name) for name in amounts} | values
    limits = replace(workspace.limits, **values)
    workspace.set_limits(limits)

    lasting = "Until you quit"
    if should_save:
        lasting = f"Saved in {folders.abbreviate(folders.config_file)}"
    described = ", ".join(_describe(limits, name) for name in _UNITS if name in amounts)
    context.screen.show_hint(f"{lasting}: {described}. {_advise(limits)}".rstrip())


def _advise(limits: Limits) -> str:
    """Say so if one limit keeps another from being used."""
    if limits.result_chars > limits.turn_chars:
        return "turn_chars is lower than result_chars, so raise that too."
    most_chars = limits.calls * limits.result_chars
    if most_chars < limits.turn_chars:
        return f"The calls can bring only {most_chars:,} characters, unless you raise result_chars."
    return ""


def _describe(limits: Limits, name: str) -> str:
    noun, scope = _UNITS[name]
    return f"{pluralize(getattr(limits, name), noun)} {scope}"


def _find_differences(before: Limits, after: Limits) -> dict[str, int]:
    return {
        name: getattr(after, name)
        for name in _UNITS
        if getattr(after, name) != getattr(before, name)
    }


COMMANDS = (
    Command(
        "limits",
        change_limits,
        "See or raise how much a turn may spend",
        usage="[NAME AMOUNT]... [save]",
        details=(
            "Such as /limits calls 40, or /limits turn_chars 200k result_chars 20k. A change holds "
            "until you quit, or with save for good. After a turn has stopped at a limit, /limits "
            "alone offers to raise it and go on."
        ),
        choices=_list_arguments,
    ),
)
