"""A call is checked against the server's schema without asking the server."""

import pytest

from toolchat.config.schema import McpServer
from toolchat.core.errors import CallError
from toolchat.core.tools import ToolSpec
from toolchat.toolsets.mcp.toolset import McpToolset

SCHEMA = {"type": "object", "properties": {"a": {"type": "integer"}}, "required": ["a"]}


@pytest.fixture
def validate(tools):
    toolset = McpToolset("x", McpServer(command="unused"), tools.environment, lambda: None)

    def validate(schema, arguments):
        return toolset.validate(ToolSpec(name="x.tool", parameters=schema), arguments)

    return validate


@pytest.mark.parametrize(
    ("arguments", "told"),
    [({"a": "x"}, "a: 'x' is not of type 'integer'"), ({}, "arguments: 'a' is a required")],
)
async def test_arguments_that_do_not_fit_are_explained(validate, arguments, told):
    with pytest.raises(CallError, match=told):
        await validate(SCHEMA, arguments)


async def test_the_order_of_arguments_does_not_hide_a_repeat(validate):
    call = await validate(SCHEMA, {"b": 2, "a": 1})
    assert call.canonical_arguments == '{"a": 1, "b": 2}'


async def test_a_schemas_defaults_are_judged_but_left_to_the_server(validate):
    call = await validate({"properties": {"env": {"default": "prod"}}}, {})
    assert call.values == {"env": "prod"}
    assert call.arguments == {}


async def test_an_argument_at_its_default_was_not_chosen(validate):
    call = await validate({"properties": {"env": {"default": "prod"}}}, {"env": "prod", "tag": 1})
    assert call.chosen_values == {"tag": 1}


async def test_a_reference_in_a_schema_is_not_fetched(validate, tmp_path):
    referred = tmp_path / "schema.json"
    referred.write_text("{}")
    with pytest.raises(CallError, match="schema for this tool is unusable"):
        await validate({"$ref": referred.as_uri()}, {})
