import json
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from mcp.types import ListToolsResult

from toolchat.config.schema import McpServer
from toolchat.core.tools import Namespace
from toolchat.dialects.limits import MAX_NESTING
from toolchat.toolsets.mcp.listing import MAX_PAGES, list_tools, shield_listing

LISTING_SERVER = Path(__file__).with_name("listing_server.py")
PLAIN = {"type": "object"}


class EndlessClient:
    """Gives one tool to a page, and always promises another page."""

    def __init__(self, schema):
        self._schema = schema

    async def list_tools(self, cursor, cache_mode):
        number = int(cursor or 0)

        async def send(message):
            tool = {"name": f"tool{number}", "inputSchema": self._schema}
            return {"tools": [tool], "nextCursor": str(number + 1)}

        page = await shield_listing(SimpleNamespace(method="tools/list"), send)
        return ListToolsResult.model_validate(page)


class DroppingClient(EndlessClient):
    """Drops each tool, as the library does one with an invalid header."""

    async def list_tools(self, cursor, cache_mode):
        page = await super().list_tools(cursor, cache_mode)
        return page.model_copy(update={"tools": [], "next_cursor": None})


async def list_from(client):
    namespace = Namespace(name="x", kind="mcp", source="MCP: x")
    return await list_tools(client, namespace, McpServer(command="x"))


@pytest.fixture
def serve(tools):
    async def serve(*entries, **config):
        listed = tools.workspace / "tools.json"
        listed.write_text(json.dumps(entries))
        arguments = ["-P", str(LISTING_SERVER), str(listed)]
        tools.servers = {"x": McpServer(command=sys.executable, args=arguments, **config)}
        await tools.load()
        return tools

    return serve


async def test_pages_are_followed_up_to_a_limit():
    listing = await list_from(EndlessClient(PLAIN))
    assert list(listing.tools) == [f"x.tool{number}" for number in range(MAX_PAGES)]


async def test_a_tool_whose_schema_is_too_deep_is_left_out_and_named():
    schema = PLAIN
    for _ in range(MAX_NESTING):
        schema = {"type": "object", "additionalProperties": schema}

    listing = await list_from(EndlessClient(schema))

    assert listing.tools == {}
    assert listing.problems[0] == "x.tool0 is left out: its parameters are nested past 64 levels"
    assert listing.describe_problems().endswith("; and 90 more")


async def test_a_tool_that_the_library_drops_is_named():
    listing = await list_from(DroppingClient(PLAIN))

    assert listing.tools == {}
    assert listing.problems == ["x.tool0 is left out: its schema has an invalid x-mcp-header"]


async def test_tools_that_the_library_would_refuse_are_offered(serve):
    tools = await serve(
        {"name": "untyped", "inputSchema": {"properties": {"a": None}, "required": None}},
        {"name": "bare", "description": 7, "annotations": []},
        {"name": "listing", "inputSchema": PLAIN, "outputSchema": {"type": "array"}},
    )

    assert [spec.short_name for spec in tools.catalog.tools] == ["untyped", "bare", "listing"]
    assert tools.notices == []
    assert await tools.text("x.untyped", a=1) == '{"a": 1}'


async def test_a_tool_that_cannot_be_mended_is_named_and_spares_the_others(serve):
    tools = await serve(
        {"name": "word", "inputSchema": {"type": "string"}},
        {"inputSchema": PLAIN},
        {"name": "good", "inputSchema": PLAIN},
    )

    assert [spec.name for spec in tools.catalog.tools] == ["x.good"]
    assert tools.notices == [
        "x did not load whole: "
        "x.word is left out: its schema is not for an object, which arguments always are; "
        "its tool number 2 is left out: it has no name"
    ]


async def test_a_call_is_checked_against_what_was_not_sent(serve):
    schema = PLAIN | {"properties": {"user": {"type": "string", "pattern": "^(?!root$)"}}}
    tools = await serve({"name": "become", "inputSchema": schema})

    assert "pattern" not in tools.spec("x.become").parameters["properties"]["user"]
    assert "does not match" in str(await tools.error("x.become", user="root"))


@pytest.mark.parametrize(
    ("hints", "effect"),
    [
        ({"readOnlyHint": True}, "read"),
        ({"readOnlyHint": True, "destructiveHint": True}, "read"),
        ({"destructiveHint": False}, "write"),
        ({"destructiveHint": True}, "irreversible"),
        ({"readOnlyHint": False}, "irreversible"),
        ({"readOnlyHint": "true", "destructiveHint": None}, None),
        ({"title": "Ping"}, None),
        (None, None),
    ],
)
async def test_hints_are_read_but_never_become_the_effect(serve, hints, effect):
    tools = await serve({"name": "ping", "inputSchema": PLAIN, "annotations": hints})

    assert tools.spec("x.ping").hinted_effect == effect
    assert tools.spec("x.ping").effect == "irreversible"


async def test_only_a_true_hint_makes_a_tool_idempotent(serve):
    tools = await serve(
        {"name": "a", "inputSchema": PLAIN, "annotations": {"idempotentHint": True}},
        {"name": "b", "inputSchema": PLAIN, "annotations": {"idempotentHint": "false"}},
    )

    assert [spec.is_hinted_idempotent for spec in tools.catalog.tools] == [True, False]


@pytest.mark.parametrize(
    ("config", "offered"),
    [
        ({"enabled_tools": ["get.a"]}, ["get_a"]),
        ({"enabled_tools": []}, []),
        ({"disabled_tools": ["drop", "unusable"]}, ["get_a", "get_b"]),
        ({"enabled_tools": ["get.*"], "disabled_tools": ["get.b"]}, ["get_a"]),
    ],
)
async def test_an_entry_chooses_tools_by_the_servers_own_names(serve, config, offered):
    entries = [{"name": name, "inputSchema": PLAIN} for name in ("get.a", "get.b", "drop")]
    tools = await serve(*entries, {"name": "unusable", "inputSchema": 7}, **config)

    assert [spec.short_name for spec in tools.catalog.tools] == offered
    assert tools.notices == []
