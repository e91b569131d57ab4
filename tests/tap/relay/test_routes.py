"""Only the program can use the relay, only below the upstream, and never round the gate."""

import posixpath
from urllib.parse import unquote, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.tap.relay.wire import reply
from toolchat.tap.relay.routes import Router

WEBSOCKET = [
    "Connection: Upgrade",
    "Upgrade: WebSocket",
    "Sec-WebSocket-Version: 13",
    "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==",
]


async def test_a_request_without_the_random_part_is_refused(bench, upstream):
    program = await bench.start()
    base = program.address.path
    wrong = base[:32] + ("0" if base[32] != "0" else "1") + base[33:]
    for guess in ("", "/v1", "/openai/v1", wrong, base[:33], base[:33] + "x/openai/v1"):
        assert (await program.ask("/models", method="GET", base=guess)).status == 404
    assert upstream.requests == []
    assert (await bench.read_notices()).count("not below the relay's address") == 1


def test_the_random_part_is_new_each_time():
    assert Router().list_variables(1) != Router().list_variables(1)


@pytest.mark.parametrize("origin", ["Origin: https://page.example", "origin: null", "Origin: "])
async def test_a_request_from_a_page_is_refused(bench, upstream, origin):
    program = await bench.start()
    assert (await program.ask("/responses", b"{}", origin)).status == 403
    assert upstream.requests == []


async def test_no_path_climbs_out_of_the_upstream(bench, upstream):
    program = await bench.start()
    for path in ("/../x", "/a/%2e%2E/x", "/a%2f..%2fx", "/%252e%252e/x", "/..;/x", "/a\\..\\x"):
        assert (await program.ask(path, method="GET")).status == 404, path
    assert upstream.requests == []


async def test_the_relay_is_no_proxy(bench, upstream):
    program = await bench.start()
    host = f"127.0.0.1:{upstream.port}"
    absolute = f"http://{host}{program.address.path}"
    assert (await program.ask("/models", method="GET", base=absolute)).status == 404
    assert (await bench.connect().ask("", method="CONNECT", base=host)).status == 404
    assert upstream.requests == []


async def test_a_path_that_looks_like_a_host_stays_a_path(bench, upstream):
    host = f"127.0.0.1:{upstream.port}"
    program = await bench.start(f"http://{host}")
    await program.ask(f"//me@{host}/x", method="GET")
    assert upstream.requests[0].target == f"//me@{host}/x"


@given(st.lists(st.sampled_from(["/", ".", "..", "%2e", "%2f", "%25", "2e", "\\", "a", "%5C"])))
def test_whatever_is_routed_stays_below_the_base_once_a_server_resolves_it(pieces):
    router = Router()
    base = urlsplit(router.list_variables(1)["OPENAI_BASE_URL"]).path
    route = router.find(f"{base}/{''.join(pieces)}")
    if route is not None:
        resolved = posixpath.normpath("/v1" + unquote(unquote(route.path)).replace("\\", "/"))
        assert f"{resolved}/".startswith("/v1/")


async def test_other_spellings_of_a_models_path_are_held(bench, upstream):
    program = await bench.start(hold=lambda flow: flow.refuse(flow.request.api))
    spellings = {
        "/Chat/Completions": "chat",
        "//chat//completions/": "chat",
        "/chat%2Fcompletions": "chat",
        "/deployments/gpt-5.4/chat/completions?api-version=1": "chat",
        "/./%72esponses;x": "responses",
        "/v1/messages": "messages",
        "/team/gateway/v1/messages": "messages",
        "/team/chat/completions": "chat",
    }
    for path, api in spellings.items():
        assert (await program.ask(path)).error == f"toolchat tap: {api}"
    assert upstream.requests == []


async def test_the_gate_refuses_every_other_way_to_a_reply(bench, upstream):
    program = await bench.start(hold=bench.release)
    for line in (
        "GET /responses/r1",
        "GET /responses/r1/input_items",
        "POST /responses/r1/cancel",
        "GET /chat/completions",
        "GET /chat/completions/c1",
        "PUT /chat/completions",
        "GET /conversations/c1/items",
        "GET /files/f1/content",
        "GET /files/f1%2Fcontent",
        "GET /messages/batches/b1/results",
        "POST /threads/t1/runs",
        "POST /realtime/calls",
        "POST /completions",
        "POST /models/gemini:generateContent",
        "POST /api/chat",
        "POST /invented/next/year",
    ):
        method, path = line.split()
        assert (await program.ask(path, method=method)).status == 403, line
    assert upstream.requests == []
    assert "GET /responses/r1 could carry a call" in await bench.read_notices()


async def test_the_gate_passes_what_carries_no_call(bench, upstream):
    program = await bench.start(hold=lambda flow: flow.refuse("Held."))
    for line in (
        "GET /models",
        "GET /models/org/model:7b",
        "POST /embeddings",
        "POST /messages/count_tokens?beta=true",
        "POST /responses/compact",
        "DELETE /responses/r1",
    ):
        method, path = line.split()
        assert (await program.ask(path, method=method)).status == 200, line


async def test_the_gate_passes_no_redirect_on_any_path(bench, upstream):
    program = await bench.start(hold=bench.release)
    upstream.answer(reply(b"", f"Location: {upstream.url}/responses", status="307 Moved"))
    assert (await program.ask("/embeddings")).status == 502


async def test_the_gate_refuses_any_websocket(bench, upstream):
    program = await bench.start(hold=bench.release)
    assert (await program.ask("/models", b"", *WEBSOCKET, method="GET")).status == 426
    assert upstream.requests == []


async def test_a_watched_program_is_sent_back_to_http_for_a_models_replies(bench, upstream):
    program = await bench.start()
    assert (await program.ask("/responses", b"", *WEBSOCKET, method="GET")).status == 426
    assert (await program.ask("/responses")).status == 200
    assert "WebSocket" in await bench.read_notices()
