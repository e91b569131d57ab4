"""A remote MCP server's key in a request file is sent to the provider, and kept nowhere."""

import pytest

from tests.engine.own_requests.support import load, resume, user
from tests.engine.support import notices
from tests.support.replies import reply
from toolchat.util.masking import MASK

KEY = "mcp-0123456789/abcdef"
BY_FIELD = {"input": [user("Hi")], "tools": [{"type": "mcp", "authorization": KEY}]}
BY_HEADER = {"input": "Hi", "tools": [{"type": "mcp", "headers": {"X-Api-Key": KEY}}]}
BY_TOKEN = {"messages": [user("Hi")], "mcp_servers": [{"name": "a"}, {"authorization_token": KEY}]}

each_form = pytest.mark.parametrize("fields", [BY_FIELD, BY_HEADER, BY_TOKEN])


async def ask(world, fields):
    conversation = await load(world, {"model": "theirs"} | fields, stubs=None)
    api = conversation.own_request.dialect.name
    world.server.takes_faulty_requests = True
    world.server.fallback = [reply(api, text=f"You sent {KEY}.")]
    await conversation.send(None)
    return conversation


@each_form
async def test_the_key_is_sent(world, fields):
    await ask(world, fields)

    assert world.server.last == {"model": "theirs"} | fields
    [notice] = notices(world)
    assert "sent, but not stored" in notice


@each_form
async def test_the_key_is_in_no_export_and_no_file(world, fields):
    conversation = await ask(world, fields)

    assert KEY not in await world.workspace.sessions.export(conversation.status.info, "json")
    files = [path for path in world.folders.data.rglob("*") if path.is_file()]
    await world.close()
    assert not any(KEY.encode() in path.read_bytes() for path in files if path.exists())


async def test_the_key_is_sent_only_where_the_request_declares_its_server(world):
    conversation = await ask(world, BY_FIELD)

    await conversation.send(f"Is it {KEY}?")

    assert world.server.bodies[-1].count(KEY) == 1


async def test_a_retry_in_a_fork_sends_the_key_too(world):
    conversation = await ask(world, BY_FIELD)

    await conversation.retry()

    assert conversation.status.info.parent
    assert KEY in world.server.bodies[-1]


async def test_a_later_launch_lacks_the_key_and_says_so(world):
    first = await ask(world, BY_FIELD)

    conversation = await resume(world, first.status.info.id)
    await conversation.send("Again")

    assert world.server.last["tools"][0]["authorization"] == MASK
    assert any("The request held a key" in notice for notice in notices(world))


async def test_the_user_is_told_of_a_key_that_is_too_short_to_mask(world):
    await load(world, {"input": "Hi", "tools": [{"type": "mcp", "authorization": "letmein"}]})

    assert "too short to be masked" in notices(world)[0]
