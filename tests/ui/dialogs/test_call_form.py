import json
import random
from contextlib import asynccontextmanager, nullcontext

import pytest

from tests.ui.widgets.host import hosting
from toolchat.core.errors import CallError
from toolchat.core.tools import ToolSpec
from toolchat.core.toolset import ValidatedCall
from toolchat.ui.dialogs.call_form import ArgumentsForm, CallForm
from toolchat.ui.dialogs.line_endings import restore_endings, to_plain_lines
from toolchat.ui.widgets.text_box import TextBox

TEXT = {"type": "string"}
OPTIONAL_FLAG = {"anyOf": [{"type": "boolean"}, {"type": "null"}]}
NUMBER_OR_LIST = {"anyOf": [{"type": "number"}, {"type": "array"}]}


async def accept(spec, arguments):
    return ValidatedCall(spec, arguments, "")


def make_form(schema, required=(), validate=accept):
    parameters = {"properties": {"x": schema}, "required": list(required)}
    return CallForm(ToolSpec(name="lab.echo", parameters=parameters), validate, {})


@pytest.mark.parametrize(
    ("schema", "required", "keys", "arguments"),
    [
        (TEXT, [], ["1"], {"x": "1"}),
        (TEXT, [], [], {}),
        (TEXT, ["x"], [], {"x": ""}),
        (True, [], ["1"], {"x": "1"}),
        (NUMBER_OR_LIST, [], ["1"], {"x": 1}),
        (NUMBER_OR_LIST, ["x"], ["space"], {}),
        (OPTIONAL_FLAG, [], [], {}),
        (OPTIONAL_FLAG, [], ["enter", "down", "down", "enter"], {"x": False}),
        ({"enum": ["[/b]"]}, [], ["enter", "down", "enter"], {"x": "[/b]"}),
    ],
)
async def test_how_a_field_becomes_an_argument(schema, required, keys, arguments):
    async with hosting() as host:
        await host.open(make_form(schema, required))
        await host.press(*keys)
        await host.press("ctrl+s")
        assert json.loads(await host.result()) == arguments


@pytest.mark.parametrize(
    ("schema", "required", "text"),
    [
        (TEXT | {"description": "[/b] it"}, ["x"], "x (text, required)  [/b] it"),
        (NUMBER_OR_LIST, [], "x (number or array)"),
        (TEXT | {"default": "[/b]"}, [], 'default: "[/b]"'),
    ],
)
async def test_a_field_says_what_it_takes(schema, required, text):
    async with hosting() as host:
        await host.open(make_form(schema, required))
        await host.see(text)


async def test_a_value_that_is_not_json_is_refused():
    async with hosting() as host:
        await host.open(make_form(NUMBER_OR_LIST))
        await host.press("z", "ctrl+s")
        await host.see("x: write this value as JSON")


async def test_arguments_that_the_tool_refuses_keep_the_form_open():
    async def refuse(spec, arguments):
        raise CallError("x is [/b] required")

    async with hosting() as host:
        await host.open(make_form(TEXT, validate=refuse))
        await host.press("ctrl+s")
        await host.see("x is [/b] required")


@asynccontextmanager
async def editing(arguments, properties=None, editor="true"):
    async def write(edited):
        return json.dumps(edited)

    spec = ToolSpec(name="lab.echo", parameters={"properties": properties or {}})
    form = ArgumentsForm(
        "Edit", spec, arguments, label="save", convert=write, variables={"EDITOR": editor}
    )
    async with hosting() as host:
        host.app.suspend = nullcontext
        await host.open(form)
        yield host


async def save(host):
    await host.press("ctrl+s")
    return json.loads(await host.result())


async def test_what_is_not_touched_comes_back_exactly():
    arguments = {
        "outside the schema": {"deep": [1.5e300, None, "\u2028\r"]},
        "text": "\ufeffa\r\n\tb \n\rc\x0cd\x1b\u2028\n",
        "empty": "",
        "nothing": None,
        "big": 10**30 + 1,
        "flag": 1,
        "count": "3",
        "either": 5,
    }
    properties = {
        **dict.fromkeys(["text", "empty", "nothing", "missing"], TEXT),
        **dict.fromkeys(["big", "count"], NUMBER_OR_LIST),
        "flag": OPTIONAL_FLAG,
        "either": {"type": ["string", "integer"]},
    }
    async with editing(arguments, properties) as host:
        await host.press("ctrl+s")
        assert await host.result() == json.dumps(arguments)


async def test_long_text_is_shown_as_itself():
    async with editing({"x": 'if a:\n    say("b")'}) as host:
        assert '    say("b")' in host.text


async def test_typing_in_a_text_keeps_its_line_endings():
    async with editing({"x": "a\r\nb\nc\x0cd\r\n"}) as host:
        await host.press("z", "down", "down", "down", "down", "y", "enter")
        assert await save(host) == {"x": "za\r\nb\nc\x0cd\r\ny\r\n"}


@pytest.mark.parametrize("seed", range(5))
def test_any_text_comes_back_from_a_box(seed):
    chance = random.Random(seed)
    for _ in range(200):
        text = "".join(chance.choices("ab\n\r\t\x0c\x85\u2028", k=chance.randrange(12)))
        assert restore_endings(text, to_plain_lines(text)) == text


@pytest.mark.parametrize(
    ("presses", "label", "arguments"),
    [(1, "(not given)", {}), (2, "(empty text)", {"x": ""}), (3, "(null)", {"x": None})],
)
async def test_f3_steps_through_the_kinds_of_nothing(presses, label, arguments):
    async with editing({"x": "text"}, {"x": {"type": ["string", "null"]}}) as host:
        await host.press(*["f3"] * presses)
        await host.see(label)
        assert await save(host) == arguments


async def test_a_text_that_is_deleted_is_empty_and_not_missing():
    async with editing({"x": "a"}, {"x": TEXT}) as host:
        await host.press("backspace")
        assert await save(host) == {"x": ""}


@pytest.mark.parametrize(("schema", "value"), [(OPTIONAL_FLAG, True), (NUMBER_OR_LIST, 1)])
async def test_f3_leaves_out_a_value_that_is_not_text(schema, value):
    async with editing({"x": value}, {"x": schema}) as host:
        await host.press("f3")
        assert await save(host) == {}


async def test_ctrl_g_edits_the_current_field_and_saves_nothing_yet():
    editor = r"""sh -c 'printf "\tmore\r\n" >> "$0"'"""
    async with editing({"x": "a", "y": "b\n"}, editor=editor) as host:
        await host.press("tab", "ctrl+g")
        await host.see("more")
        assert host.results == []
        assert await save(host) == {"x": "a", "y": "b\n\tmore\r\n"}


async def test_an_editor_that_fails_costs_nothing():
    async with editing({"x": "a"}, editor="false") as host:
        await host.press("ctrl+g")
        await host.see("The editor 'false' failed")
        assert host.app.screen.query_one(TextBox).text == "a"


async def test_a_menu_has_no_editor():
    async with editing({"x": True}, {"x": OPTIONAL_FLAG}) as host:
        await host.press("ctrl+g")
        await host.see("This field is a menu")


async def test_typing_goes_on_from_the_end_of_a_value():
    async def keep(arguments):
        return arguments

    spec = ToolSpec(name="lab.echo", parameters={"properties": {"x": {"type": "number"}}})
    form = ArgumentsForm("Edit", spec, {"x": 50}, label="save", convert=keep, variables={})
    async with hosting() as host:
        await host.open(form)
        await host.press("backspace", "5", "ctrl+s")
        assert await host.result() == {"x": 55}
