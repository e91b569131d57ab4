"""Lint of definitions that come from a JSON file, a request file or a session."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.dialects.helpers import JSON_VALUES, build_body
from tests.engine.own_requests.support import REQUEST, store_tapped
from tests.support.server import answer
from toolchat.core.errors import ConfigError
from toolchat.devtools.lint.declared import lint_declared
from toolchat.devtools.lint.request import lint_request_file, lint_session
from toolchat.dialects.foreign.declarations import read_declaration
from toolchat.toolsets.declared.toolset import prepare_tool

ORDER_ID = {"id": {"type": "string", "description": "The number on the invoice."}}
CLOSED = {"type": "object", "properties": ORDER_ID, "additionalProperties": False}
SOUND = {
    "type": "function",
    "name": "get_order",
    "description": "Look up one order.",
    "parameters": CLOSED | {"required": ["id"]},
    "strict": True,
}
BROKEN_GRAMMAR = {"type": "grammar", "syntax": "regex", "definition": "("}


def list_checks(*entries):
    tools = [prepare_tool(read_declaration(entry)) for entry in entries]
    return [finding.fault.check for finding in lint_declared("tools.json", tools)]


@pytest.mark.parametrize(
    ("changes", "checks"),
    [
        ({}, []),
        ({"name": "shop.get_order"}, ["name"]),
        ({"name": "a" * 65}, ["long-name"]),
        ({"description": "Get order"}, ["purpose"]),
        (
            {"parameters": {"type": "object", "properties": {"n": {}}}, "strict": False},
            ["parameter"],
        ),
        ({"parameters": CLOSED | {"required": "id"}}, ["input-schema"]),
        ({"parameters": CLOSED}, ["strict"]),
        ({"parameters": SOUND["parameters"] | {"additionalProperties": True}}, ["strict"]),
        ({"parameters": None, "params": CLOSED}, ["field"]),
        ({"type": "custom"}, []),
        ({"type": "custom", "format": BROKEN_GRAMMAR}, ["grammar"]),
    ],
)
def test_each_fault_of_a_definition_is_found(changes, checks):
    assert list_checks(SOUND | changes) == checks


KEYWORDS = st.sampled_from(
    [
        "type",
        "properties",
        "required",
        "items",
        "anyOf",
        "enum",
        "$ref",
        "$defs",
        "description",
        "a",
    ]
)
SCHEMAS = st.recursive(
    st.sampled_from(["object", "array", "string", "#", "#/$defs/a"]) | JSON_VALUES,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYWORDS, inner, max_size=4),
)


@settings(max_examples=40)
@given(st.dictionaries(KEYWORDS, SCHEMAS))
def test_any_schema_can_be_linted_and_converted(schema):
    entry = {"name": "a", "inputSchema": {"type": "object"} | schema, "strict": True}
    tools = [prepare_tool(read_declaration(entry))]

    assert "purpose" in [finding.fault.check for finding in lint_declared("tools.json", tools)]
    for api in ("chat", "responses", "messages", "text"):
        assert build_body(api, tools=tools, features={"strict": True})


def test_a_schema_under_another_apis_key_is_found():
    function = {"name": "a", "description": "Look up.", "input_schema": CLOSED}

    assert list_checks({"type": "function", "function": function}) == ["field"]


def test_a_tool_that_anthropic_defines_needs_no_description():
    assert list_checks({"type": "bash_20250124", "name": "bash"}) == []


@pytest.mark.parametrize(("name", "check"), [("fetchOrder", "look-alike"), ("get_order", "name")])
def test_two_tools_are_told_apart(name, check):
    assert list_checks(SOUND, SOUND | {"name": name}) == [check]


async def test_a_requests_unreadable_and_foreign_entries_are_findings(world):
    foreign = {"type": "function", "function": {"name": "refund", "description": "Pay back."}}
    tools = [SOUND, {"type": "web_search"}, {"type": "function"}, foreign]
    file = world.write("request.json", json.dumps({"input": "hi", "tools": tools}))

    report = await lint_request_file(file, await world.open())

    assert [finding.fault.check for finding in report.findings] == ["load", "form"]


async def test_a_sessions_tools_are_those_that_it_sent(world):
    file = world.write("tools.json", json.dumps([SOUND | {"description": ""}]))
    conversation = await world.conversation(tools=(file,))
    world.server.play(answer("ok"))
    await conversation.send("go")
    file.write_text("[]")
    await world.close()
    workspace = await world.open()

    report = await lint_session((await workspace.sessions.find_latest(world.folder)).id, workspace)

    assert [each.summary for each in report.findings] == [
        "get_order: it does not say what it is for [purpose]"
    ]


async def test_a_tapped_sessions_tools_are_the_programs(world):
    session_id = await store_tapped(world, REQUEST)

    report = await lint_session(session_id, world.workspace)

    assert report.tool_count == 2


async def test_a_request_of_an_unknown_api_is_refused(world):
    session_id = await store_tapped(world, REQUEST, api="soap")

    with pytest.raises(ConfigError, match="cannot be read"):
        await lint_session(session_id, world.workspace)


def test_the_command_names_the_line_of_a_finding_and_fails(world):
    file = world.write("tools.json", json.dumps([SOUND | {"description": ""}], indent=1))

    done = world.cli("tools", "lint", "--no-builtin", "--tools", file)

    assert done.stdout.startswith(f"{file}:4: get_order: it does not say what it is for")
    assert done.returncode == 1
