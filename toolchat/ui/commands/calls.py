"""Commands about the two panes, and the calls in them."""

from collections.abc import Sequence

from toolchat.core.errors import ToolchatError
from toolchat.ui.commands.arguments import DEFAULT, read_choice
from toolchat.ui.commands.context import Command, CommandContext
from toolchat.ui.commands.sessions import explain, inspect_call
from toolchat.ui.dialogs.picker import Choice
from toolchat.ui.render.call_summary import main_argument
from toolchat.ui.render.card import CallCard
from toolchat.ui.widgets.split import DEFAULT_SHARE, MAX_SHARE, MIN_SHARE

MAX_OFFERED_CALLS = 50

_PANEL_CHOICES = (
    Choice("show", "show", "from the first call on"),
    Choice("hide", "hide", "leave all the room to the conversation"),
    Choice("zoom", "zoom", "give it all the room"),
    Choice(DEFAULT, DEFAULT, f"shown, at {DEFAULT_SHARE}%"),
)
_VERBS = (
    Choice("open", "open", "in the pager"),
    Choice("copy", "copy", "its result"),
    Choice("run", "run", "again, with no model"),
    Choice("inspect", "inspect", "down to the bytes"),
    Choice("why", "why", "did it fail"),
)


async def set_panel(context: CommandContext, argument: str) -> None:
    panes = context.screen.panes
    if argument[:1].isdecimal():
        panes.set_share(_read_share(argument))
        panes.show_panel(True)
    elif not argument:
        panes.show_panel(not panes.is_panel_wanted or not panes.has_calls)
    else:
        word = read_choice("panel", argument, _PANEL_CHOICES)
        panes.show_panel(word != "hide")
        if word == DEFAULT:
            panes.set_share(DEFAULT_SHARE)
        if word == "zoom" and panes.focus_calls():
            panes.zoom(panes.calls)

    if panes.is_panel_wanted and not panes.has_calls:
        context.screen.show_hint("The panel appears with the first call.")


def _read_share(argument: str) -> int:
    digits = argument.removesuffix("%").strip()
    if digits not in map(str, range(MIN_SHARE, MAX_SHARE + 1)):
        raise ToolchatError(
            f"/panel takes a size of {MIN_SHARE}% to {MAX_SHARE}%, not {argument!r}."
        )
    return int(digits)


async def act_on_call(context: CommandContext, argument: str) -> None:
    number, _, rest = argument.partition(" ")
    if not number[:1].isdecimal():
        number = ""
        rest = argument
    verb = read_choice("call", rest.strip(), _VERBS) if rest else None
    card = _find_card(context, number)

    panes = context.screen.panes
    if verb is None:
        panes.focus_calls(card)
        return
    panes.calls.select(card)
    if verb == "open":
        panes.calls.action_open()
    elif verb == "copy":
        panes.calls.action_copy_result()
    elif card.call.number is None:
        raise ToolchatError("That call did not pass through toolchat, so it can only be read.")
    elif verb == "inspect":
        await inspect_call(context, card.call.number)
    elif verb == "why":
        await explain(context, "")
    else:
        await _run_again(context, card)


def _find_card(context: CommandContext, number: str) -> CallCard:
    cards = context.screen.transcript.calls.cards
    if not cards:
        raise ToolchatError("There is no call in this session yet.")
    if not number:
        return context.screen.panes.calls.selected or cards[-1]
    for card in cards:
        if str(card.call.number) == number:
            return card
    raise ToolchatError(f"There is no call {number!r} in this session.")


async def _run_again(context: CommandContext, card: CallCard) -> None:
    context.turns.require_idle()
    # This is one key on a card, so no rule may stand in for the user's yes.
    ended = await context.turns.call(card.call.name, card.call.arguments_text, always_ask=True)
    if ended is not None:
        context.screen.panes.calls.select(context.screen.transcript.calls.find(ended.call))


def _list_calls(context: CommandContext) -> Sequence[Choice[str]]:
    choices = []
    for card in reversed(context.screen.transcript.calls.cards[-MAX_OFFERED_CALLS:]):
        call = card.call
        if call.number is not None:
            number = str(call.number)
            choices.append(Choice(number, number, f"{call.name} {main_argument(call.arguments)}"))
    return choices


async def find(context: CommandContext, argument: str) -> None:
    context.screen.panes.search(argument)


COMMANDS = (
    Command(
        "call",
        act_on_call,
        "Select a call; open, copy, run or inspect it, or ask why",
        usage="[NUMBER] [open|copy|run|inspect|why]",
        details="With no number, it is the selected or the latest call.",
        choices=_list_calls,
    ),
    Command(
        "panel",
        set_panel,
        "Hide, show, zoom or resize the panel of calls",
        usage="[show|hide|zoom|PERCENT|default]",
        details=f"Alone, it hides or shows the panel. A size is {MIN_SHARE}% to {MAX_SHARE}%.",
        choices=lambda _context: _PANEL_CHOICES,
    ),
    Command("find", find, "Search the conversation", usage="[TEXT]", own_key="ctrl+f"),
)
