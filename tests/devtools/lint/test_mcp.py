import pytest

from tests.support.world import approve
from tests.toolsets.mcp.result_server import PING, serve
from toolchat.config.schema import McpServer
from toolchat.core.tools import Namespace
from toolchat.devtools.lint.mcp import check_server, lint_servers
from toolchat.toolsets.mcp.listing import _describe_all

COUNT = {"type": "object", "properties": {"count": {"type": "integer"}}}
COUNTING = PING | {"inputSchema": COUNT, "outputSchema": COUNT, "description": "Echo a count."}
BAD = {"content": [], "structuredContent": {"count": "2"}}
GOOD = {"content": [], "structuredContent": {"count": 2}}
DRAFT_7 = "http://json-schema.org/draft-07/schema#"


def lint(*entries):
    server = Namespace(name="desk", kind="mcp", source="MCP: desk")
    names = {entry["name"] for entry in entries}
    listing = _describe_all(list(entries), names, server, McpServer(command="desk"))
    tools = [tool.spec for tool in listing.tools.values()]
    server = Namespace(
        name="desk", kind="mcp", source="", tools=tools, error=listing.describe_problems()
    )
    return [finding.fault.check for finding in check_server(server, {})]


def having(**properties):
    return {"type": "object", "properties": properties}


async def call(world, result, arguments="{}", tool=COUNTING, **options):
    serve(world, tool, result=result)
    conversation = await world.conversation(approve, tools=(), **options)
    await world.workspace.tools.load_all()
    await conversation.call("desk.ping", arguments)
    await world.close()


async def lint_recorded(world, tool=COUNTING):
    serve(world, tool)
    workspace = await world.open(tools=())
    await workspace.tools.load_all()
    return [each.summary for each in await lint_servers(workspace.tools.namespaces, workspace)]


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"name": "get-sum"},
        {"description": "查询房间"},
        {"inputSchema": having(room={"type": "string", "description": "A free string."})},
        {"inputSchema": having(room={"type": "string"}), "description": "Args:\n room: its name"},
        {
            "inputSchema": having(
                a={"type": "array", "items": {"type": "string", "description": "A."}}
            )
        },
        {"annotations": {"title": "Ping", "readOnlyHint": True, "destructiveHint": None}},
        {"outputSchema": having(a={"type": "string", "pattern": r"\p{L}"})},
        {"outputSchema": having(a={"items": [{"type": "string"}]}) | {"$schema": DRAFT_7}},
    ],
)
def test_a_sound_tool_has_no_finding(fields):
    assert lint(PING | fields) == []


@pytest.mark.parametrize(
    ("fields", "check"),
    [
        ({"name": "desk.ping"}, "name"),
        ({"name": "p" * 59}, "long-name"),
        ({"description": None}, "purpose"),
        ({"description": "Ping."}, "purpose"),
        ({"inputSchema": having(a={"type": "string"}, b={"type": "string"})}, "parameter"),
        ({"inputSchema": having(a={"description": "Anything."})}, "strict"),
        ({"inputSchema": {"type": "string"}}, "load"),
        ({"description": "Many words. " * 700}, "size"),
        ({"annotations": {"readOnlyHint": True, "destructiveHint": True}}, "hints"),
        ({"annotations": {"readOnlyHint": "true"}}, "hints"),
        ({"annotations": {"read_only_hint": True}}, "hints"),
        ({"inputSchema": None}, "input-schema"),
        ({"inputSchema": {"a": {"type": "string"}}}, "input-schema"),
        ({"inputSchema": having(a={"type": "int", "description": "A."})}, "input-schema"),
        ({"output_schema": COUNT}, "field"),
        ({"readOnlyHint": True}, "field"),
        ({"execution": {"taskSupport": "required"}}, "task"),
        ({"outputSchema": "object"}, "output-schema"),
        ({"outputSchema": {"type": "array"}}, "output-schema"),
        ({"outputSchema": having(a={"type": "str"})}, "output-schema"),
        ({"outputSchema": having(a={"$ref": "#/$defs/Gone"})}, "output-schema"),
    ],
)
def test_each_fault_is_found_by_its_check(fields, check):
    assert lint(PING | fields) == [check]


def test_a_name_that_is_listed_twice_is_found():
    assert lint(PING, PING) == ["name"]


def test_more_tools_than_a_request_takes_are_found():
    assert lint(*[PING | {"name": f"ping{number}"} for number in range(129)]) == ["too-many"]


async def test_a_recorded_fault_stands_though_another_call_was_sound(world):
    await call(world, BAD)
    await call(world, GOOD, '{"count": 1}')

    [summary] = await lint_recorded(world)

    assert summary.startswith("desk.ping: 1 recorded call had a faulty result")
    assert summary.endswith("at count: '2' is not of type 'integer'. [output]")


async def test_a_recorded_fault_is_cleared_by_the_same_call(world):
    await call(world, BAD)
    await call(world, GOOD)

    assert await lint_recorded(world) == []


async def test_a_recorded_fault_is_cleared_by_a_new_definition(world):
    await call(world, BAD)

    assert await lint_recorded(world, COUNTING | {"outputSchema": having()}) == []


async def test_a_fault_in_another_workspace_does_not_count(world):
    await call(world, BAD, workspace=world.write("other/file", "").parent)

    assert await lint_recorded(world) == []


def test_a_servers_fault_is_only_a_note(world):
    serve(world, PING | {"description": ""})

    done = world.cli("tools", "lint", "--no-builtin")

    assert done.returncode == 0
    assert "note: desk.ping: it does not say what it is for [purpose]" in done.stdout


def test_a_server_that_is_named_is_linted_alone_and_can_fail(world):
    serve(world, PING | {"description": ""})
    world.plugin("notes.py", "@tool\ndef read(path: str): ...\n")

    done = world.cli("tools", "lint", "desk", "--no-builtin")

    assert done.returncode == 1
    assert done.stdout.endswith("1 finding in 1 tool.\n")


def test_an_unknown_name_is_refused(world):
    done = world.cli("tools", "lint", "dsek", "--no-builtin")

    assert done.returncode == 2
    assert "No plugin or MCP server is named 'dsek'" in done.stderr


def test_a_key_in_a_finding_is_masked(world):
    world.variables["OPENAI_API_KEY"] = key = "sk-" + "k3y" * 12
    serve(world, PING | {"outputSchema": {"type": key}})

    printed = world.cli("tools", "lint", "--no-builtin").stdout

    assert "outputSchema is invalid" in printed
    assert key not in printed
