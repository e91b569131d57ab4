"""Holds every screen and dialog to the keys and words of docs/words-and-keys.md."""

import ast
from collections import defaultdict
from pathlib import Path

import pytest
from textual.binding import Binding

import toolchat.ui
from toolchat.ui.experiments.run_inspector import RunInspector
from toolchat.ui.experiments.screen import ExperimentScreen
from toolchat.ui.inspector.screen import Inspector
from toolchat.ui.screens.replay import ReplayScreen
from toolchat.ui.screens.rules import RuleBrowser
from toolchat.ui.screens.sessions import SessionBrowser
from toolchat.ui.screens.tools import ToolBrowser
from toolchat.ui.tap.inspector import TapInspector
from toolchat.ui.why.screen import WhyScreen

SCREENS = (
    *(SessionBrowser, ToolBrowser, RuleBrowser, ReplayScreen, WhyScreen),
    *(Inspector, TapInspector, RunInspector, ExperimentScreen),
)

# Each has a key that works while typing, and a letter. Enter does what a row is there for.
SHARED = {
    "help": {"f1"},
    "inspect": {"f2", "i", "enter"},
    "why": {"f12", "w"},
    "search": {"^f", "/"},
    "export": {"f6", "x"},
    "fork": {"k"},
    "retry": {"^r"},
    "save": {"^s"},
    "zoom": {"z"},
    "quit": {"^q"},
    "back": {"esc"},
    "close": {"esc"},
}
OTHER_WORDS = {"keys", "find", "explain", "branch", "carry", "ask", "rerun", "remove", "exit"}
# These labels mean the same to the user's fingers.
SAME_MEANING = {"reload": "run", "next failure": "failure", "previous failure": "failure"}


def read_hints():
    """List the key and the label of each hint in the source. pdb's are commands to type."""
    hints = set()
    for path in Path(toolchat.ui.__file__).parent.rglob("*.py"):
        if path.name != "pdb.py":
            hints |= set(filter(None, map(read_hint, ast.walk(ast.parse(path.read_bytes())))))
    return hints


def read_hint(node):
    match node:
        case ast.Call(ast.Name("KeyHint"), [ast.Constant(key), ast.Constant(label), *_]):
            return key, label
    return None


def find_keys(screen, action):
    tables = [vars(each).get("BINDINGS", ()) for each in screen.__mro__]
    bindings = [binding for table in tables for binding in Binding.make_bindings(table)]
    return {binding.key for binding in bindings if binding.action == action}


HINTS = read_hints()


@pytest.mark.parametrize("action", SHARED)
def test_a_shared_action_has_the_same_key_in_every_footer(action):
    keys = {key for key, label in HINTS if label.split()[0] == action}

    assert keys
    assert keys <= SHARED[action]


def test_no_footer_has_another_word_for_a_shared_action():
    assert [label for _key, label in HINTS if label.split()[0] in OTHER_WORDS] == []


def test_a_letter_has_one_meaning_in_every_footer():
    meanings = defaultdict(set)
    for key, label in HINTS:
        if len(key) == 1 and key.isalpha():
            meanings[key].add(SAME_MEANING.get(label, label.split()[0]))

    assert {key: words for key, words in meanings.items() if len(words) > 1} == {}


@pytest.mark.parametrize("screen", SCREENS)
def test_the_chats_key_for_an_action_works_on_every_screen_that_has_the_action(screen):
    chat_keys = {"search": "ctrl+f", "inspect": "f2", "why": "f12", "export": "f6"}
    for hint in screen.KEYS:
        if hint.label in chat_keys:
            assert chat_keys[hint.label] in find_keys(screen, hint.action.removeprefix("screen."))


@pytest.mark.parametrize(
    ("screen", "key", "action"),
    [
        (ToolBrowser, "f", "force"),
        (ToolBrowser, "a", "allow"),
        (ReplayScreen, "f", "faster"),
        (Inspector, "s", "save_case"),
        (RunInspector, "s", "save_case"),
        (ExperimentScreen, "c", "choose_count"),
        (ExperimentScreen, "x", "delete"),
    ],
)
def test_a_key_that_is_no_longer_listed_still_works(screen, key, action):
    assert key in find_keys(screen, action)
