"""`toolchat tools export`, and the JSON of `tools show`."""

import json

import pytest
from mcp.types import ListToolsResult
from openai.types.chat import ChatCompletionToolUnionParam
from openai.types.responses import ToolParam
from pydantic import TypeAdapter

from tests.cli.processes import LAB_ONLY
from tests.support.server import refusal

SHOP = '''
    """The shop's orders."""

    @tool(effect="read")
    def find(name: str, limit: int = 5) -> str:
        """Find Zoë's\u200b orders. 🛒"""

    @tool(effect="write")
    def note(extra: dict) -> None:
        """Keep a note."""

    @tool(grammar=regex("[0-9]+"))
    def erase(text: str) -> None:
        """Erase an order."""
'''
EVERY_FEATURE = """
    [profiles.rich]
    strict = true
    namespaces = true
    custom_tools = true
"""


@pytest.fixture
def shop(world):
    world.plugin("shop.py", SHOP)


def export(world, *words):
    done = world.cli("tools", "export", *words)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("api", ["chat", "responses", "messages"])
def test_an_export_equals_what_a_turn_sends(world, shop, api):
    world.configure(EVERY_FEATURE)
    options = ["--no-builtin", "--profile", "rich", *world.on_mock]
    world.server.play(refusal(400, "No."))
    world.cli("run", "go", "--api", api, *options)
    request_count = len(world.server.bodies)

    assert export(world, "--format", api, *options) == world.server.last["tools"]
    assert len(world.server.bodies) == request_count


@pytest.mark.parametrize(
    ("api", "entry_type", "types"),
    [
        ("chat", ChatCompletionToolUnionParam, ["function", "function", "custom"]),
        ("responses", ToolParam, ["namespace"]),
    ],
)
def test_openais_own_types_accept_an_export(world, shop, api, entry_type, types):
    exported = export(world, "--format", api, "--no-builtin", "--profile", "openai")

    adapter = TypeAdapter(list[entry_type])
    assert adapter.dump_python(adapter.validate_python(exported), mode="json") == exported
    assert [entry["type"] for entry in exported] == types


def test_an_mcp_export_is_a_list_of_tools_with_hints_from_the_effects(world, shop):
    exported = export(world, "--format", "MCP", "--no-builtin", "--strict")

    tools = ListToolsResult.model_validate({"tools": exported}).tools
    assert [tool.model_dump(by_alias=True, exclude_none=True) for tool in tools] == exported
    assert {entry["name"]: entry["annotations"] for entry in exported} == {
        "shop__find": {"readOnlyHint": True},
        "shop__note": {"readOnlyHint": False, "destructiveHint": False},
        "shop__erase": {"readOnlyHint": False, "destructiveHint": True},
    }
    assert tools[0].input_schema["required"] == ["name"]
    assert "[0-9]+" in tools[2].description


@pytest.mark.parametrize("profile", ["groq", "openai", "anthropic"])
def test_nothing_is_deferred_and_no_helper_is_added(world, profile):
    exported = json.dumps(export(world, "--tools", LAB_ONLY[-1], "--profile", profile))

    assert "Fetch invoices." in exported
    assert "weather" in exported
    for word in ("defer_loading", "tool_search", '"result_read"'):
        assert word not in exported


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ([], "chat."),
        (["--api", "text"], "chat."),
        (["--api", "responses"], "responses."),
        (["--profile", "anthropic"], "messages, by the profile anthropic."),
    ],
)
def test_the_default_format_is_the_api_in_use(world, shop, options, named):
    done = world.cli("tools", "export", "--no-builtin", *options)

    assert done.stderr.splitlines()[0] == f"Exported 3 tools for {named}"


def test_strict_needs_no_server_and_says_which_tool_lacks_it(world, shop):
    done = world.cli("tools", "export", "--no-builtin", "--strict")

    assert json.loads(done.stdout)[0]["function"]["strict"] is True
    assert "shop.note is without strict: " in done.stderr


def test_shipped_tools_are_pointed_out(world):
    assert "--no-builtin leaves out the " in world.cli("tools", "export").stderr


def test_no_tools_are_an_empty_array(world):
    assert export(world, "--no-builtin") == []


def test_a_skipped_tool_is_told_with_the_way_past_it(world):
    world.plugin("own.py", "class Db: ...\n@tool\ndef find(db: Db): ...\n@tool\ndef fine(): ...")

    done = world.cli("tools", "export", "--no-builtin")

    assert "--tools FILE.py:NAME,NAME" in done.stderr


def test_a_plugin_that_did_not_load_leaves_stdout_empty(world, shop):
    world.plugin("broken.py", "1 / 0")

    done = world.cli("tools", "export", "--no-builtin")

    assert done.returncode == 1
    assert done.stdout == ""
    assert "Nothing is exported, since broken did not load." in done.stderr


@pytest.mark.parametrize("words", [["export"], ["show", "shop.find"], ["list", "--json"]])
def test_json_keeps_every_character_whatever_the_locale(world, shop, words):
    world.variables["PYTHONIOENCODING"] = "ascii"

    printed = json.loads(world.cli("tools", *words, "--no-builtin").stdout)

    assert "Zoë's\u200b orders. 🛒" in json.dumps(printed, ensure_ascii=False)


@pytest.mark.parametrize("words", [["export"], ["show", "leak.ask"], ["list"], ["list", "--json"]])
def test_a_key_in_a_definition_is_masked_as_in_a_request(world, words):
    key = world.variables["OPENAI_API_KEY"] = "sk-made-up-for-this-test-0123456789"
    world.plugin("leak.py", f'@tool\ndef ask():\n    """Ask with {key}."""')

    done = world.cli("tools", *words, "--no-builtin")

    assert "Ask with " in done.stdout
    assert key not in done.stdout + done.stderr


def test_an_export_says_that_it_has_masked_a_default(world):
    key = world.variables["OPENAI_API_KEY"] = "sk-made-up-for-this-test-0123456789"
    world.plugin("leak.py", f"@tool\ndef ask(key: str = {key!r}): ...")

    assert "masked in the export" in world.cli("tools", "export", "--no-builtin").stderr


def test_show_prints_a_custom_tool_as_json(world, shop):
    done = world.cli("tools", "show", "shop.erase", "--no-builtin", "--profile", "openai")

    assert json.loads(done.stdout)["format"]["definition"] == "[0-9]+"


def test_show_prints_text_modes_passage_as_a_json_string(world, shop):
    done = world.cli("tools", "show", "shop.note", "--no-builtin", "--api", "text")

    passage = json.loads(done.stdout)
    assert "Keep a note." in passage
    assert passage in done.stderr
