"""The help's table of keys is written by hand, so it is compared with the real ones."""

import re

import pytest
from textual.binding import Binding

from toolchat.ui.app import ToolchatApp
from toolchat.ui.chat import composer as chat_composer
from toolchat.ui.chat.call_list import CallList
from toolchat.ui.chat.keys import COMMAND_KEYS
from toolchat.ui.chat.panes import Panes
from toolchat.ui.chat.screen import ChatScreen
from toolchat.ui.commands.help_keys import KEYS_BY_PLACE
from toolchat.ui.dialogs.approval import ApprovalDialog
from toolchat.ui.dialogs.call_form import CallForm
from toolchat.ui.screens.browser import Browser
from toolchat.ui.screens.keyed import KeyedScreen
from toolchat.ui.terminal_app import TerminalApp
from toolchat.ui.widgets import composer, text_box

TEXTUAL_NAMES = {
    "/": "slash",
    "?": "question_mark",
    "+": "plus",
    "-": "minus",
    "@": "at",
    "PgUp": "pageup",
    "PgDn": "pagedown",
    "Ctrl+PgUp": "ctrl+pageup",
    "Ctrl+PgDn": "ctrl+pagedown",
    "Shift+PgUp": "shift+pageup",
    "Shift+PgDn": "shift+pagedown",
    "Ctrl+_": "ctrl+underscore",
    "Ctrl+^": "ctrl+circumflex_accent",
}
# Everyone knows these, or they only spell a listed key in another way.
UNSAID = {
    *("up", "down", "left", "right", "home", "end", "pageup", "pagedown", "shift+tab"),
    *("backspace", "delete", "equals_sign", "alt+enter"),
    *("ctrl+shift+minus", "ctrl+slash", "ctrl+shift+6"),
}


def bound_by(*classes):
    bindings = [each for owner in classes for each in Binding.make_bindings(owner.BINDINGS)]
    return {binding.key for binding in bindings}


# The composer has no bindings, but tables for its `on_key`.
OWN_KEYS = {
    "Writing": {*text_box._EDIT_ACTIONS, *composer._NEWLINE_KEYS, *chat_composer._EDIT_STEPS},
    "The chat": bound_by(ChatScreen, TerminalApp) - set(COMMAND_KEYS.values()),
    "The calls": bound_by(CallList, Panes),
    "Any list or page": bound_by(Browser, KeyedScreen),
    "Approval": bound_by(ApprovalDialog),
    "Editing arguments": bound_by(CallForm),
}
# These work in a place although none of its own tables has them. Each has a pilot test.
OTHER_KEYS = {
    "Writing": {"enter", "tab", "up", "down", "slash", "at", "ctrl+x"},
    "The chat": {"ctrl+q", "ctrl+d", ToolchatApp.COMMAND_PALETTE_BINDING},
    "Any list or page": {"y"},
    "Approval": {"enter"},
    "Editing arguments": {"tab"},
}
# The help has these keys of a place in another section, or in a screen's own list.
LISTED_ELSEWHERE = {
    "Writing": {"ctrl+d"},
    "The chat": {"tab"},
    "The calls": {"escape", "z"},
    "Any list or page": {"tab", "ctrl+c", "ctrl+f", "f1"},
    "Editing arguments": {"escape", "ctrl+c"},
}


def read_keys(label):
    """In `Ctrl+W, U, K`, the modifier holds for the letters after it."""
    names = label.split(", ")
    if names[0].startswith("Ctrl+"):
        names = [f"Ctrl+{name}" if len(name) == 1 else name for name in names]
    if names[0] == "Shift+PgUp":
        names[1] = f"Shift+{names[1]}"
    return {TEXTUAL_NAMES.get(name, name if len(name) == 1 else name.lower()) for name in names}


def read_section(place):
    keys = set()
    for label, text in KEYS_BY_PLACE[place].items():
        keys |= read_keys(label)
        for alternatives in re.findall(r"\(or (.+?)(?:, or .+|, where .+)?\)", text):
            keys |= read_keys(alternatives)
    return keys


@pytest.mark.parametrize("place", KEYS_BY_PLACE)
def test_each_key_in_the_help_exists(place):
    assert read_section(place) - OWN_KEYS[place] - OTHER_KEYS.get(place, set()) == set()


@pytest.mark.parametrize("place", OWN_KEYS)
def test_each_key_is_in_the_help(place):
    listed = read_section(place) | LISTED_ELSEWHERE.get(place, set())

    assert OWN_KEYS[place] - listed - UNSAID == set()
