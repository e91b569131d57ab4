import json

import pytest

from tests.ui.widgets.host import hosting
from toolchat.core.errors import CallError
from toolchat.core.tools import ToolSpec
from toolchat.core.toolset import ValidatedCall
from toolchat.ui.dialogs.call_form import CallForm

TEXT = {"type": "string"}
OPTIONAL_FLAG = {"anyOf": [{"type": "boolean"}, {"type": "null"}]}
NUMBER_OR_LIST = {"anyOf": [{"type": "number"}, {"type": "array"}]}


async def accept(spec, arguments):
    return ValidatedCall(spec, arguments, "")


def make_form(schema, required=(), validate=accept):
    parameters = {"properties": {"x": schema}, "required": list(required)}
    return CallForm(ToolSpec(name="lab.echo", parameters=parameters), validate)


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
