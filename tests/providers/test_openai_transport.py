import json
import subprocess
import sys
from contextlib import aclosing, asynccontextmanager

import pytest

from tests.providers.support import refusing_url
from tests.support.environment import KEY, make_environment
from tests.support.server import Http, answer, refusal
from toolchat.core.errors import ToolchatError
from toolchat.providers.connection import open_openai_transport
from toolchat.providers.refusal import RefusalError
from toolchat.providers.transport import ModelInfo

OPENAI_VARIABLES = {
    "OPENAI_ORG_ID": "org-shop",
    "OPENAI_PROJECT_ID": "proj-shop",
    "OPENAI_CUSTOM_HEADERS": "X-Team: shop",
}
OPENAI_HEADERS = ["OpenAI-Organization", "OpenAI-Project", "X-Team"]

# The openai client reads the variables of its own process, so this runs in another.
SEND_ONE_REQUEST = """
import asyncio, os, sys
from toolchat.providers.connection import open_openai_transport
from toolchat.util.environment import Environment

async def main():
    environment = Environment.current()
    transport = await open_openai_transport(sys.argv[1], "key", environment, print)
    assert os.environ == environment.variables, "the variables were not put back"
    async with transport.stream("/chat/completions", b"{}", {}):
        pass
    await transport.close()

asyncio.run(main())
"""


@pytest.fixture
def retries():
    return []


@pytest.fixture
def connect(environment, retries):
    @asynccontextmanager
    async def connect(base_url, key=KEY):
        transport = await open_openai_transport(base_url, key, environment, retries.append)
        try:
            yield transport
        finally:
            await transport.close()

    return connect


@pytest.fixture
async def transport(connect, server):
    async with connect(server.url) as opened:
        yield opened


async def send(transport, body=b"{}"):
    async with transport.stream("/chat/completions", body, {}) as chunks, aclosing(chunks):
        return b"".join([chunk async for chunk in chunks])


def send_from_another_process(server, environment):
    server.play(answer("Hello"))
    command = [sys.executable, "-c", SEND_ONE_REQUEST, server.url]
    subprocess.run(command, env=environment.variables, check=True)
    return [name for name in OPENAI_HEADERS if name in server.headers[0]]


def test_openais_headers_are_kept_from_other_servers(server, tmp_path):
    environment = make_environment(tmp_path, **OPENAI_VARIABLES)

    assert send_from_another_process(server, environment) == []


def test_openais_headers_follow_openai_base_url(server, tmp_path):
    environment = make_environment(tmp_path, OPENAI_BASE_URL=server.url, **OPENAI_VARIABLES)

    assert send_from_another_process(server, environment) == OPENAI_HEADERS


async def test_the_body_is_sent_byte_for_byte(transport, server):
    server.play(answer("Hello"))

    await send(transport, '{"b":  "я", "a":1}'.encode())

    assert server.bodies == ['{"b":  "я", "a":1}']


async def test_the_reply_comes_byte_for_byte(transport, server):
    server.play([b": ping\r\n", b"data: \xff"])

    assert await send(transport) == b": ping\r\ndata: \xff"


async def test_the_key_is_sent_as_a_bearer_token(transport, server):
    server.play(answer("Hello"))

    await send(transport)

    assert server.headers[0]["Authorization"] == f"Bearer {KEY}"


async def test_no_key_means_no_authorization(connect, server):
    server.play(answer("Hello"))

    async with connect(server.url, key="") as transport:
        await send(transport)

    assert "Authorization" not in server.headers[0]


async def test_a_connection_without_tls_is_not_kept(transport, server):
    server.play(answer("Hello"))

    await send(transport)

    assert server.headers[0]["Connection"] == "close"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"error": {"message": "no"}}, "no"),
        ({"error": {"message": "bad value", "param": "strict"}}, "bad value (parameter strict)"),
        ({"error": {"message": "bad strict", "param": "strict"}}, "bad strict"),
        ("<h1>Oops</h1>", "Oops"),
        ("<html><title>A &amp; B</title><style>p {}</style>", "A & B"),
        ("", "Bad Request"),
    ],
)
async def test_a_refusal_has_the_servers_message(transport, server, body, message):
    server.play(Http(400, body))

    with pytest.raises(RefusalError) as raised:
        await send(transport)

    assert raised.value.message == message


async def test_a_refusal_keeps_its_status_and_whole_body(transport, server):
    server.play(refusal(401, "no"))

    with pytest.raises(RefusalError) as raised:
        await send(transport)

    assert raised.value.status == 401
    assert json.loads(raised.value.body) == {"error": {"message": "no"}}


async def test_a_failing_server_is_retried_three_times_visibly(transport, server, retries):
    server.fallback = refusal(503, "busy", retry_after_ms="1")

    with pytest.raises(RefusalError):
        await send(transport)

    assert retries == [f"The server answered 503; retry {n} of 3 in 0.0 s." for n in (1, 2, 3)]


async def test_a_server_that_hangs_up_is_retried_visibly(transport, server, retries):
    def hang_up(request):
        raise ConnectionAbortedError

    server.play(hang_up, answer("Hello"))

    await send(transport)

    assert retries[0].startswith("No answer from the server; retry 1 of 3")


async def test_a_reply_that_breaks_off_is_a_sentence(transport, server):
    server.play(Http(200, "data: ", {"Content-Length": "100"}))

    with pytest.raises(ToolchatError, match="The connection broke during the reply"):
        await send(transport)


async def test_a_server_that_is_not_running_is_a_sentence(connect):
    with refusing_url() as url:
        async with connect(url) as transport:
            with pytest.raises(ToolchatError, match=r"cannot be reached .* Start it"):
                await transport.list_models()


async def test_models_that_cannot_call_tools_are_not_listed(transport, server):
    entries = [
        {"id": "silent"},
        {"id": "unable", "supported_parameters": ["temperature"]},
        {"id": "able", "supported_parameters": ["tools"]},
    ]
    server.pages["/v1/models"] = Http(200, {"data": entries})

    assert await transport.list_models() == [ModelInfo("able"), ModelInfo("silent")]


@pytest.mark.parametrize(
    ("pricing", "price"),
    [
        ({"prompt": "0.000002", "completion": "0.00001"}, "$2.00 in, $10.00 out per 1M"),
        ({"prompt": "0", "completion": "0"}, "$0.00 in, $0.00 out per 1M"),
        ({"prompt": "-1", "completion": "-1"}, ""),
        ({"prompt": "0.000002"}, ""),
        (None, ""),
    ],
)
async def test_a_model_has_the_price_that_the_server_gives(transport, server, pricing, price):
    server.pages["/v1/models"] = Http(200, {"data": [{"id": "a", "pricing": pricing}]})

    assert await transport.list_models() == [ModelInfo("a", price)]


async def test_a_server_may_have_no_models(transport, server):
    server.pages["/v1/models"] = Http(200, {"data": None})

    assert await transport.list_models() == []


@pytest.mark.parametrize("body", ["<html>", {}, [], {"data": ["a"]}, {"data": [{}]}])
async def test_what_is_no_list_of_models_points_at_the_base_url(transport, server, body):
    server.pages["/v1/models"] = Http(200, body)

    with pytest.raises(ToolchatError, match=r"is not a list of models\. Check the base URL"):
        await transport.list_models()
