"""Every binding works on a Cyrillic layout, and text stays Cyrillic."""

import importlib
import pkgutil

import pytest
from textual.binding import Binding
from textual.dom import DOMNode
from textual.keys import _character_to_key
from textual.widget import Widget
from textual.widgets import Input

import toolchat.ui
from tests.support.pilot import driven
from tests.support.server import answer, asking
from tests.support.terminal import Terminal
from tests.ui.widgets.host import hosting
from toolchat.ui.keys import latin_key
from toolchat.ui.kitty import KeyParser

QWERTY = "`qwertyuiop[]asdfghjkl;'zxcvbnm,./" + '~QWERTYUIOP{}ASDFGHJKL:"ZXCVBNM<>?'
RUSSIAN = "ёйцукенгшщзхъфывапролджэячсмитьбю." + "ЁЙЦУКЕНГШЩЗХЪФЫВАПРОЛДЖЭЯЧСМИТЬБЮ,"
IN_RUSSIAN = dict(zip(map(_character_to_key, QWERTY), RUSSIAN, strict=True))
KITTY_MODIFIERS = {"shift": 1, "alt": 2, "ctrl": 4}


def list_bindings():
    """List the keys and priorities that any widget, screen or dialog of ours binds."""
    bindings = set()
    for found in pkgutil.walk_packages(toolchat.ui.__path__, "toolchat.ui."):
        for value in vars(importlib.import_module(found.name)).values():
            if isinstance(value, type) and issubclass(value, DOMNode):
                for binding in Binding.make_bindings(vars(value).get("BINDINGS", [])):
                    bindings.add((binding.key, binding.priority))
    return sorted(bindings)


def type_in_russian(key):
    """Return what a terminal sends for this key's place, or None if no layout changes it."""
    *modifiers, name = key.split("+")
    character = IN_RUSSIAN.get(name)
    if character is None or not modifiers:
        return character
    if not set(modifiers) <= set(KITTY_MODIFIERS):
        return None
    return f"\x1b[{ord(character)};{1 + sum(map(KITTY_MODIFIERS.get, modifiers))}u"


def send(app, sequence):
    for event in KeyParser().feed(sequence):
        app.post_message(event)


class Recorder(Widget, can_focus=True):
    def __init__(self):
        super().__init__()
        self.pressed = []

    def action_record(self, key):
        self.pressed.append(key)


@pytest.mark.parametrize("priority", [False, True])
async def test_every_binding_of_every_screen_answers_to_its_russian_key(priority):
    keys = [key for key, each in list_bindings() if each == priority and type_in_russian(key)]
    assert {"y", "N", "slash"} <= set(keys)
    recorder = Recorder()
    async with hosting(recorder) as host:
        host.app._bindings.key_to_bindings.clear()
        for key in keys:
            recorder._bindings.key_to_bindings.clear()
            recorder._bindings.bind(key, f"record({key!r})", priority=priority)
            send(host.app, type_in_russian(key))
            await host.pilot.pause()

    assert recorder.pressed == keys


@pytest.mark.parametrize(
    ("key", "latin"),
    [("і", "s"), ("Ї", "right_curly_bracket"), ("ctrl+ў", "ctrl+o"), ("東", None), ("f2", None)],
)
def test_the_letters_of_other_layouts(key, latin):
    assert latin_key(key) == latin


@pytest.mark.parametrize(
    ("codes", "key", "character"),
    [
        ("1085::121;5", "ctrl+y", None),
        ("1085::110;5", "ctrl+n", None),
        ("965::121;133", "ctrl+y", None),
        ("1073::98;3", "alt+b", None),
        ("1085::121;129;1085", "н", "н"),
        ("1085:1053:121;2;1053", "Н", "Н"),
        ("97:65;2;65", "A", "A"),
        ("102::121;5", "ctrl+f", None),
        ("1085:1053;6", "ctrl+shift+н", None),
        ("27::57358", "escape", None),
    ],
    ids=[
        "russian",
        "phonetic",
        "greek with num lock",
        "alt",
        "text",
        "capital",
        "latin capital",
        "dvorak",
        "no place",
        "remapped",
    ],
)
def test_only_a_shortcut_in_another_script_is_named_by_its_reported_place(codes, key, character):
    [event] = KeyParser().feed(f"\x1b[{codes}u")

    assert (event.key, event.character) == (key, character)


def test_a_terminal_is_asked_for_places_so_that_ctrl_q_quits_on_a_phonetic_layout(world):
    with Terminal(world, *world.on_mock, "--no-builtin") as terminal:
        terminal.see("mock")
        assert b"\x1b[>29u" in terminal.output

        # ЙЦУКЕН has this letter, я, on the Z key.
        terminal.type("\x1b[1103::113;5u")

        assert terminal.wait_for_exit() == 0


async def test_a_text_box_gets_the_letter_that_a_screen_has_bound():
    box = Input()
    async with hosting(box) as host:
        host.app.bind("y", "quit")
        host.app._bindings.bind("n,slash", "quit", priority=True)

        send(host.app, "нт.")

        await host.see("нт.")


async def test_the_approval_dialog_takes_ctrl_y_and_keeps_the_letters_for_the_draft(world):
    world.server.play(asking(("lab.send", {"to": "ada"})), answer("Finished"))
    async with driven(world) as ui:
        await ui.say("go")
        await ui.wait_for_approval()
        send(ui.app, "нет.")
        await ui.wait_out_guard()
        assert world.runs == []

        send(ui.app, type_in_russian("ctrl+y"))
        await ui.see("Finished")

        assert ui.composer.text == "нет."


async def test_the_inspector_searches_and_copies_in_russian(world, record_session):
    await record_session(("lab.echo", {"text": "сын и конь"}))
    async with driven(world, continue_latest=True) as ui:
        await ui.press("f2")

        await ui.press("full_stop", *"конь", "enter", "н")

        await ui.see("/конь")
        assert ui.app.clipboard == "сын и конь"
