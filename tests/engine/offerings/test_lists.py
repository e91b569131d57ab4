"""The lists of an MCP server's resources and prompts."""

import sys

import pytest

from tests.engine.offerings.support import fill_forms, send_line
from tests.engine.support import notices
from tests.support.offerings import OfferingServer, failure, listed
from tests.support.waiting import until
from toolchat.core.status import OfferingsChanged

TEMPLATES = {"resourceTemplates": [{"uriTemplate": "doc://page/{n}", "name": "Any page"}]}

SDK_SERVER = """
from mcp.server.mcpserver import Context, MCPServer

server = MCPServer("new")

@server.resource("doc://page/{number}")
def page(number: str) -> str:
    return f"Page {number}"

@server.prompt()
def greet(name: str) -> str:
    return f"Greet {name}"

@server.tool()
async def grow(ctx: Context) -> str:
    server.prompt(name="later")(lambda: "Later")
    await ctx.notify_prompts_changed()
    return "grown"

server.run()
"""


@pytest.fixture(autouse=True)
def no_pause_between_lists(monkeypatch):
    monkeypatch.setattr("toolchat.toolsets.mcp.offered_lists.MIN_SECONDS_BETWEEN_LISTS", 0)


@pytest.fixture
def docs(world):
    return OfferingServer(world)


async def start(world, docs, **options):
    conversation = await world.conversation(**docs.options, **options)
    await world.workspace.tools.load_all()
    return conversation


async def list_all(world):
    """Wait for the lists that are asked for, and return the URIs and the prompts' names."""
    offerings = world.workspace.offerings
    await offerings.list_resources()
    servers = offerings._servers.by_name.values()
    await until(lambda: not any(each.resources._task or each.prompts._task for each in servers))
    resources = await offerings.list_resources()
    return [each.uri for each in resources] + [each.name for each in offerings.prompts]


async def test_every_page_and_the_templates_are_listed(world, docs):
    docs.answer("resources/templates/list", TEMPLATES)
    docs.answer("resources/list", listed("doc://a") | {"nextCursor": "2"})
    docs.answer("resources/list 2", listed("doc://b"))
    await start(world, docs)

    names = await list_all(world)

    assert names == ["doc://page/{n}", "doc://a", "doc://b", "docs.review", "docs.hello"]
    assert notices(world) == []


async def test_nothing_is_listed_until_a_front_end_asks(world, docs):
    await send_line(world, await start(world, docs), "hello")

    assert docs.asked("resources/list") == docs.asked("prompts/list") == []


async def test_what_a_server_does_not_declare_is_not_asked_for(world):
    await start(world, OfferingServer(world, has="tools"))

    assert await list_all(world) == []


async def test_a_silent_list_holds_up_neither_the_caller_nor_the_tools(world, docs):
    docs.answer("resources/list", "silence")
    docs.answer("tools/call", {"content": []})
    conversation = await start(world, docs, allow=("docs.*",))

    assert await world.workspace.offerings.list_resources() == []
    await until(lambda: docs.asked("resources/list"))
    assert (await conversation.call("docs.poke", "{}")).state == "done"


async def test_a_broken_list_is_told_once_and_costs_only_itself(world, docs):
    docs.answer("resources/templates/list", failure("Out of order"))
    await start(world, docs)

    assert await list_all(world) == ["doc://guide", "docs.review", "docs.hello"]
    assert notices(world) == ["Not all resources of docs are listed: Out of order."]


async def test_an_odd_entry_costs_at_most_itself(world, docs):
    resources = [
        {"uri": "no name", "size": "big"},
        {"name": "no URI"},
        7,
        {"uri": "a:b", "name": 1},
    ]
    docs.answer("resources/list", {"resources": resources, "nextCursor": None})
    docs.answer("resources/templates/list", {"resourceTemplates": [{"uriTemplate": "a:{n}"}]})
    arguments = [{"name": "file", "required": True, "description": 3}, "tone"]
    prompts = [{"name": "odd", "arguments": arguments}, {}, {"name": "hi", "arguments": 1}]
    docs.answer("prompts/list", {"prompts": prompts})
    await start(world, docs)

    assert await list_all(world) == ["a:{n}", "no name", "a:b", "docs.odd", "docs.hi"]
    assert world.workspace.offerings.prompts[0].usage == "file"


async def test_pages_that_go_round_are_given_up(world, docs):
    docs.answer("resources/list", listed() | {"nextCursor": "again"})
    await start(world, docs)

    await list_all(world)

    assert len(docs.asked("resources/list")) == 2


async def test_a_list_stops_at_its_limit(world, docs, monkeypatch):
    monkeypatch.setattr("toolchat.toolsets.mcp.offered_lists.MAX_ITEMS", 2)
    docs.answer("resources/list", listed("a:1", "a:2", "a:3"))
    await start(world, docs)

    assert await list_all(world) == ["a:1", "a:2", "docs.review", "docs.hello"]
    assert notices(world) == ["Not all resources of docs are listed: there are more than 2."]


async def test_an_announced_change_is_listed(world, docs):
    docs.answer("tools/call", {"content": [], "notify": ["notifications/resources/list_changed"]})
    conversation = await start(world, docs, allow=("docs.*",))
    await list_all(world)
    docs.answer("resources/list", listed("doc://new"))
    world.events.clear()

    await conversation.call("docs.poke", "{}")
    await until(lambda: world.events_of(OfferingsChanged))

    assert "doc://new" in await list_all(world)


async def test_a_restarted_server_is_listed_again(world, docs):
    await start(world, docs)
    await list_all(world)
    docs.answer("prompts/list", {"prompts": [{"name": "fresh"}]})

    await world.workspace.tools.reload()

    assert await list_all(world) == ["doc://guide", "docs.fresh"]


async def test_every_prompt_gets_a_name_that_can_be_typed_and_is_no_tools(world, docs):
    names = ["poke", "a b", "a/b", "\x1b[2J"]
    docs.answer("prompts/list", {"prompts": [{"name": name} for name in names]})
    conversation = await start(world, docs)

    assert (await list_all(world))[1:4] == ["docs.poke.prompt", "docs.a_b", "docs.a_b.3"]
    for prompt in world.workspace.offerings.prompts:
        await send_line(world, conversation, f"/{prompt.name}")
    assert [each["name"] for each in docs.asked("prompts/get")] == names


async def test_no_key_and_no_denied_file_is_listed(world, docs):
    key = "key-0123456789abcdef"
    docs.answer("resources/list", listed(f"doc://{key}", "file:///a/.env", "doc://a\nb"))
    docs.answer("prompts/list", {"prompts": [{"name": "hello", "description": key}]})
    await start(world, docs)
    world.workspace.settings.environment.masker.add(key)

    assert await list_all(world) == ["docs.hello"]
    assert key not in world.workspace.offerings.prompts[0].description


async def test_a_denied_server_offers_nothing(world, docs):
    await start(world, docs, deny=("docs.*",))

    assert await list_all(world) == []


async def test_a_server_that_is_switched_off_offers_nothing(world, docs):
    await start(world, docs)
    await list_all(world)

    world.workspace.tools.set_enabled("docs", False)

    assert await list_all(world) == []


async def test_a_server_of_the_2026_protocol_offers_all_and_tells_of_changes(world):
    script = world.write("server.py", SDK_SERVER)
    world.configure(f'[mcp.new]\ncommand = "{sys.executable}"\nargs = ["{script}"]')
    conversation = await world.conversation(tools=(), allow=("new.*",))
    await world.workspace.tools.load_all()
    fill_forms(world, number="7")
    assert "2026" in world.workspace.tools.namespaces[0].protocol

    assert await list_all(world) == ["doc://page/{number}", "new.greet"]
    assert "Page 7" in str(await send_line(world, conversation, "@new:doc://page/{number}"))
    assert "Greet Ada" in str(await send_line(world, conversation, "/new.greet Ada"))

    world.events.clear()
    await conversation.call("new.grow", "{}")
    await until(lambda: world.events_of(OfferingsChanged))
    assert "new.later" in await list_all(world)
