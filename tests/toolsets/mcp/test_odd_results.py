"""Results on their whole way from a server to a request."""

import json
from base64 import b64encode

import pytest

from tests.dialects.helpers import build_body, make_call, make_round
from tests.support.world import approve
from tests.toolsets.mcp.result_server import PING, serve
from tests.toolsets.mcp.test_results import IMAGE, PDF, TEXT, convert, embed, say
from toolchat.config.schema import McpServer
from toolchat.core import events as ev
from toolchat.dialects import DIALECTS


async def tell(world, result, tool=PING):
    serve(world, tool, result=result)
    conversation = await world.conversation(approve, tools=())
    await world.workspace.tools.load_all()
    [told] = await world.turn(conversation, ("desk.ping", {}))
    return told


async def test_each_odd_block_costs_only_itself(world):
    odd = [{"type": "chart", "bars": [3]}, {"type": "text", "text": {"a": 1}}, {"type": "image"}, 7]

    told = await tell(world, {"content": [say("first"), *odd, say("last")]})

    unknown = [f"[a block in no known form: {json.dumps(block)}]" for block in odd]
    assert told.splitlines() == ["first", *unknown, "last"]


@pytest.mark.parametrize(
    ("result", "told"),
    [
        ({"structuredContent": ["Birch"]}, '["Birch"]'),
        ({"content": "Birch", "isError": None}, "Birch"),
        ({"content": TEXT, "isError": True}, "[error] words"),
        ({"rooms": 2}, '{"rooms": 2}'),
    ],
)
async def test_a_result_in_an_odd_form_is_read(world, result, told):
    assert await tell(world, result) == told


async def test_a_fault_is_told_to_the_user_and_not_to_the_model(world):
    told = await tell(world, {"content": [TEXT]}, PING | {"outputSchema": {"type": "object"}})

    assert told == "words"
    assert "no structuredContent" in world.events_of(ev.CallEnded)[0].faults[0]


async def test_the_picture_of_a_failure_reaches_the_model(world):
    await tell(world, {"content": [TEXT, IMAGE], "isError": True})

    assert f"data:image/png;base64,{IMAGE['data']}" in world.server.bodies[-1]


@pytest.mark.parametrize("api", DIALECTS)
@pytest.mark.parametrize(
    ("data", "media_type", "told"),
    [
        (b"<svg/>", "image/svg+xml", "<svg/>"),
        (b"BM\0\0", "image/bmp", "cannot be sent image/bmp"),
        (b"II*\0", "image/tiff", "cannot be sent image/tiff"),
        (b"II*\0", "image/png", "left out: its bytes are not of that type"),
        (b"ID3\0", "audio/mpeg", "audio/mpeg, 4 bytes, left out"),
        (PDF, "application/pdf", "cannot be sent application/pdf"),
    ],
)
def test_a_format_that_cannot_be_sent_costs_only_itself(api, data, media_type, told):
    blob = b64encode(data).decode()
    result = convert(embed(blob=blob, mimeType=media_type), IMAGE)

    body = json.dumps(
        build_body(api, make_round(make_call(), result=result.text, media=result.media))
    )

    assert IMAGE["data"] in body
    assert blob not in body
    assert told in body


@pytest.mark.real
async def test_the_real_everything_server_loses_and_repeats_nothing(tools):
    tools.servers = {"all": McpServer(command="mcp-server-everything")}
    await tools.load()

    weather = await tools.result("all.get-structured-content", location="Chicago")
    links = await tools.text("all.get-resource-links", count=1)
    blob = await tools.text("all.get-resource-reference", resourceType="Blob")

    assert weather.text.count("humidity") == 1
    assert weather.faults == []
    assert '"mimeType": "text/plain"' in links
    assert "This is a base64 blob" in blob
