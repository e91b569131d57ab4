from mcp.types import ListToolsResult, Tool

from toolchat.config.schema import McpServer
from toolchat.core.tools import Namespace
from toolchat.dialects.limits import MAX_NESTING
from toolchat.toolsets.mcp.listing import MAX_PAGES, list_tools


class EndlessClient:
    """Gives one tool to a page, and always promises another page."""

    def __init__(self, schema):
        self._schema = schema

    async def list_tools(self, cursor, cache_mode):
        number = int(cursor or 0)
        tool = Tool(name=f"tool{number}", input_schema=self._schema)
        return ListToolsResult(tools=[tool], next_cursor=str(number + 1))


async def list_endless_tools(schema):
    namespace = Namespace(name="x", kind="mcp", source="MCP: x")
    return await list_tools(EndlessClient(schema), namespace, McpServer(command="x"))


async def test_pages_are_followed_up_to_a_limit():
    tools = await list_endless_tools({"type": "object"})
    assert list(tools) == [f"x.tool{number}" for number in range(MAX_PAGES)]


async def test_a_tool_whose_schema_is_too_deep_is_left_out():
    schema = {"type": "object"}
    for _ in range(MAX_NESTING):
        schema = {"type": "object", "additionalProperties": schema}
    assert await list_endless_tools(schema) == {}
