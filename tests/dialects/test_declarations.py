"""Definitions that are read in any form, and names that stay as they are written."""

import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.dialects.helpers import JSON_VALUES, ONE_TEXT, build_body, make_call, make_round
from tests.support.server import answer, asking, sse
from toolchat.core import events as ev
from toolchat.core.controls import ToolChoice, ToolControls
from toolchat.core.tools import ToolSpec, find_tool
from toolchat.dialects import DIALECTS
from toolchat.dialects.foreign.declarations import DeclarationError, read_declaration
from toolchat.sdk.api import regex

NAME = "shop:orders/get__one.v2"
FIELDS = {"name": NAME, "description": "Get an order."}
FORMS = {
    "chat": {"type": "function", "function": FIELDS | {"parameters": ONE_TEXT, "x": 1}},
    "responses": {"type": "function", **FIELDS, "parameters": ONE_TEXT, "x": 1},
    "messages": FIELDS | {"input_schema": ONE_TEXT, "x": 1},
    "mcp": FIELDS | {"inputSchema": ONE_TEXT, "x": 1},
}
SPEC = read_declaration(FORMS["mcp"])
GRAMMAR = {"syntax": "regex", "definition": "[0-9]+"}
NATIVE_APIS = ["chat", "responses", "messages"]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_tool(form):
    spec = read_declaration(FORMS[form])

    assert (spec.name, spec.description, spec.parameters) == (NAME, "Get an order.", ONE_TEXT)
    assert (spec.namespace, spec.short_name, spec.declaration.form) == ("", NAME, form)


def test_a_bare_function_is_taken_for_one_of_chat():
    assert read_declaration(FORMS["chat"]["function"]).declaration.content == FORMS["chat"]


@pytest.mark.parametrize(
    "entry",
    [
        {"type": "custom", "name": "a", "format": {"type": "grammar", **GRAMMAR}},
        {"type": "custom", "custom": {"name": "a", "format": {"grammar": GRAMMAR}}},
    ],
)
def test_a_custom_tool_keeps_its_grammar(entry):
    assert read_declaration(entry).grammar == regex("[0-9]+")


def test_the_custom_type_of_messages_is_an_ordinary_tool():
    assert not read_declaration(FORMS["messages"] | {"type": "custom"}).custom


@pytest.mark.parametrize(
    ("entry", "fault"),
    [
        ("a", 'it must be an object, not "a"'),
        ({"type": "function", "function": "a"}, "`function` must be an object"),
        ({"type": "function", "function": {}}, "it has no `name`"),
        ({"name": 7}, "`name` must be a string, not 7"),
        ({"name": "a", "input_schema": []}, "`input_schema` must be a JSON Schema object"),
        ({"type": "web_search"}, 'its type is "web_search"'),
        ({"function": {"name": "a"}}, '`type` must be "function" or "custom", not null'),
    ],
)
def test_a_faulty_definition_is_refused_with_its_fault(entry, fault):
    with pytest.raises(DeclarationError, match=fault):
        read_declaration(entry)


KEYS = st.sampled_from(["type", "function", "custom", "name", "format", "grammar", "input_schema"])
VALUES = st.sampled_from(["function", "custom", "bash_1"]) | JSON_VALUES


@given(st.dictionaries(KEYS, VALUES | st.dictionaries(KEYS, VALUES)))
def test_any_entry_gives_a_named_tool_or_a_declaration_error(entry):
    with suppress(DeclarationError):
        assert read_declaration(entry).sent_name


def test_a_declared_name_has_no_other_spelling():
    flat = read_declaration({"name": "a__b"})
    dotted = read_declaration({"name": "a.b"})

    assert find_tool([flat], "a.b") is None
    assert find_tool([dotted], "a__b") is None


def test_a_declared_name_wins_over_a_plugins_flat_one():
    declared = read_declaration({"name": "a__b"})

    assert find_tool([ToolSpec(name="a.b", parameters={}), declared], "a__b") is declared


@pytest.mark.parametrize("api", NATIVE_APIS)
def test_a_tool_is_sent_as_written_to_its_own_api_even_in_strict_mode(api):
    body = build_body(api, tools=[read_declaration(FORMS[api])], features={"strict": True})

    assert body["tools"] == [FORMS[api]]


@pytest.mark.parametrize("api", NATIVE_APIS)
def test_a_converted_tool_reads_back_the_same(api):
    [entry] = build_body(api, tools=[SPEC], features={"namespaces": True})["tools"]

    spec = read_declaration(entry)

    assert (spec.name, spec.parameters, spec.declaration.form) == (NAME, ONE_TEXT, api)


@pytest.mark.parametrize("api", NATIVE_APIS)
def test_a_forced_tool_is_named_exactly(api):
    controls = ToolControls(choice=ToolChoice.forcing(NAME))

    assert f'"{NAME}"' in json.dumps(
        build_body(api, tools=[SPEC], controls=controls)["tool_choice"]
    )


@pytest.mark.parametrize("api", NATIVE_APIS)
def test_the_history_has_a_literal_name_exactly(api):
    entry = make_round(make_call(name=NAME, is_literal=True))

    assert f'"name": "{NAME}"' in json.dumps(build_body(api, entry, features={"namespaces": True}))


def test_a_literal_call_keeps_its_own_namespace():
    entry = make_round(make_call(name="read", namespace="mcp__fs", is_literal=True))

    item = build_body("responses", entry)["input"][0]

    assert (item["namespace"], item["name"]) == ("mcp__fs", "read")


def decode(api, stream, *names):
    decoder = DIALECTS[api].new_decoder(first_call=1)
    decoder.read_literally(*names)
    events = decoder.feed(sse(stream)) + decoder.close()
    started = {each.call: each.name for each in events if isinstance(each, ev.CallStarted)}
    return list(started.values()), decoder.reply().calls


@pytest.mark.parametrize(
    ("names", "tools"), [(None, ["a__b", "c__d"]), ({"a__b"}, ["a__b", "c.d"])]
)
def test_a_decoder_keeps_the_names_that_are_literal(names, tools):
    started, calls = decode("chat", asking(("a__b", {}), ("c__d", {})), names)

    assert started == [call.tool for call in calls] == tools


def test_the_example_of_the_text_prompt_calls_a_tool_of_any_name():
    prompt = build_body("text", tools=[SPEC])["messages"][0]["content"]

    _, [call] = decode("text", answer(prompt.rpartition("Example: ")[2]), {NAME})

    assert find_tool([SPEC], call.name) is SPEC
