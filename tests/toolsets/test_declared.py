"""Files of declared tools, the checks of their calls, and the real tools behind them."""

import json

import pytest

from toolchat.core.errors import CallError, ConfigError
from toolchat.core.tools import Namespace, ToolSpec
from toolchat.dialects.foreign.declarations import read_declaration
from toolchat.gate.validate import validate_call
from toolchat.toolsets.declared.file import MAX_FILE_BYTES, MAX_TOOLS, read_tool_file
from toolchat.toolsets.declared.real_tools import find_real_tool
from toolchat.toolsets.declared.toolset import DeclaredToolset, prepare_tool

TOOLS = [{"type": "function", "name": name} for name in ("zeta", "alpha")]


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "tools.json"
        path.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
        return read_tool_file(path)

    return read


@pytest.mark.parametrize(
    "content",
    [
        TOOLS,
        {"model": "m", "tools": TOOLS},
        {"jsonrpc": "2.0", "id": 1, "result": {"tools": TOOLS}},
        "\ufeff" + json.dumps(TOOLS, indent=1).replace("\n", "\r\n"),
        f"// mine\n{json.dumps(TOOLS)[:-1]},]",
        [tool | {"defer_loading": True} for tool in TOOLS],
    ],
)
def test_a_file_gives_its_tools_in_order_however_it_was_saved(read, content):
    assert [spec.declaration.content for spec in read(content).tools] == TOOLS


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        ("", "it is empty"),
        ("[\n{]", "near line 2"),
        ({"name": "shop", "version": "1"}, "must hold an array"),
        ({"mcpServers": {}}, "with --mcp"),
        ([TOOLS[0], {"type": "function"}], "entry 2: it has no `name`"),
        ([*TOOLS, TOOLS[0]], "entry 3: an earlier tool is named zeta too"),
        ('[{"name": "a", "parameters": {"maximum": NaN}}]', "NaN"),
        ("[" * 100 + "]" * 100, "nested past the limit"),
        ([{"name": f"t{n}"} for n in range(MAX_TOOLS + 1)], "limit of 2,000 tools"),
        pytest.param("[]" + " " * MAX_FILE_BYTES, "limit of 5 MB", id="large"),
    ],
)
def test_a_faulty_file_is_refused_with_its_fault(read, content, fault):
    with pytest.raises(ConfigError, match=fault):
        read(content)


def test_a_providers_own_tool_is_left_out_with_a_warning(read):
    file = read([{"type": "web_search"}, TOOLS[0]])

    assert [spec.name for spec in file.tools] == ["zeta"]
    assert "left out web_search" in file.warnings[0]


def test_a_file_may_hold_one_definition_alone(read):
    assert len(read(TOOLS[0]).tools) == 1


def test_a_tool_that_only_anthropic_knows_is_warned_of(read):
    [warning] = read([{"type": "bash_20250124", "name": "bash"}]).warnings

    assert "other APIs get only its name" in warning


def test_a_schema_that_cannot_be_used_is_warned_of(read):
    [warning] = read([{"name": "a", "parameters": {"type": "string"}}]).warnings

    assert "a: calls are not checked, since its schema is not for an object" in warning


async def validate(entry, arguments):
    return await validate_call(DeclaredToolset(), prepare_tool(read_declaration(entry)), arguments)


async def test_a_call_is_checked_by_a_schema_of_an_older_draft():
    schema = {
        "properties": {"n": {"$ref": "#/definitions/count"}},
        "definitions": {"count": {"type": "integer", "minimum": 1}},
    }

    with pytest.raises(CallError, match="minimum of 1"):
        await validate({"name": "a", "parameters": schema}, {"n": 0})


async def test_a_reference_to_an_address_is_not_fetched(server):
    schema = {"properties": {"n": {"$ref": f"{server.url}/count.json"}}}

    call = await validate({"name": "a", "parameters": schema}, {"n": 0})

    assert call.values == {"n": 0}
    assert server.fetched == []


@pytest.mark.parametrize(
    "schema", [{"type": "string"}, {"properties": [], "required": 7}, {"properties": {"n": "int"}}]
)
async def test_a_tool_with_a_broken_schema_can_still_be_called(schema):
    assert (await validate({"name": "a", "parameters": schema}, {"n": 0})).values == {"n": 0}


async def test_a_custom_tools_input_is_checked_by_its_grammar():
    input_format = {"type": "grammar", "syntax": "regex", "definition": "[0-9]+"}

    with pytest.raises(CallError, match="leaves the tool's grammar"):
        await validate({"type": "custom", "name": "a", "format": input_format}, {"input": "1x"})


def make_namespace(name, kind, *tools):
    listed = {} if kind == "mcp" else None
    specs = [ToolSpec(name=f"{name}.{tool}", parameters={}, listed=listed) for tool in tools]
    return Namespace(name=name, kind=kind, source="", tools=specs)


@pytest.mark.parametrize(
    ("declared", "real"),
    [
        ("shop__find", "shop.find"),
        ("desk.find", "desk.find"),
        ("mcp__desk__find", "desk.find"),
        ("refund", "shop.refund"),
        ("fs__search", "fs.search"),
        ("find", None),
        ("search", None),
    ],
)
def test_the_real_tool_has_the_whole_name_or_alone_the_short_one(declared, real):
    namespaces = [
        make_namespace("fs", "shipped", "search"),
        make_namespace("shop", "plugin", "find", "refund"),
        make_namespace("desk", "mcp", "find"),
    ]

    found = find_real_tool(read_declaration({"name": declared}), namespaces)

    assert (found and found.name) == real
