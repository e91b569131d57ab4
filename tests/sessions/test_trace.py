"""Steps, request bodies and the differences between requests."""

import json
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.sessions.scripts import make_call, play_turn, send_request
from tests.support.server import answer, sse
from toolchat.core import events as ev
from toolchat.sessions import bodies
from toolchat.sessions.trace import Trace

INTACT = "The cached prefix is intact: the prompt only grew."
BODIES = st.fixed_dictionaries(
    {"model": st.text(max_size=1), "messages": st.lists(st.integers(0, 4))}
)


@given(st.lists(BODIES))
def test_every_body_is_rebuilt_from_its_differences(requests):
    rebuilt = []
    for body in requests:
        bodies.apply_diff(rebuilt, bodies.make_diff(rebuilt, bodies.split_body(body)))
        assert json.loads("".join(rebuilt)) == body


async def test_half_a_surrogate_pair_does_not_stop_a_request(log):
    assert send_request(log, {"system": "\ud83d"}) == '{"system":"\ufffd"}'


async def test_a_request_keeps_its_raw_stream(library, log):
    play_turn(log, reply="word " * 200)
    await log.close()

    (request,) = (await library.read_trace(log.id)).requests

    assert request.chunks == [(0.1, sse(answer("word " * 200)))]


async def test_the_curl_command_sends_the_same_bytes(library, log):
    sent = send_request(log, {"messages": ["it's $HOME `x`"]})
    trace = await library.read_trace(log.id)

    script = "curl() { cat; }\n" + trace.curl(trace.requests[0])

    assert subprocess.check_output(["bash", "-c", script], text=True) == sent + "\n"


async def test_the_first_request_has_no_changes(library, log):
    send_request(log)
    trace = await library.read_trace(log.id)

    assert trace.changes(trace.requests[0]).verdict == "This is the first request."


@pytest.mark.parametrize(
    ("change", "broken_by", "lines"),
    [
        ({"messages": [1, 2, 3]}, None, ["+ messages[2] 3"]),
        ({"seed": 7}, None, ["+ seed 7"]),
        ({"messages": [2]}, "messages[0]", ["- messages[0] 1"]),
        ({"tools": ["a", "b"]}, "tools[1]", ['+ tools[1] "b"']),
        ({"model": "n"}, "model", ['- model "m"', '+ model "n"']),
    ],
)
async def test_what_a_change_does_to_the_cache(library, log, change, broken_by, lines):
    body = {"model": "m", "tools": ["a"], "messages": [1, 2]}
    send_request(log, body)
    send_request(log, body | change)
    trace = await library.read_trace(log.id)

    changes = trace.changes(trace.requests[1])

    broken = f"The cached prefix is broken, by a change in {broken_by}."
    assert changes.verdict == (broken if broken_by else INTACT)
    assert changes.breaks_cache == bool(broken_by)
    assert changes.lines == lines


async def test_a_change_of_api_names_the_fields_of_both(library, log):
    send_request(log, {"messages": [1]}, api="chat")
    send_request(log, {"input": [1]}, api="responses")
    trace = await library.read_trace(log.id)

    assert trace.changes(trace.requests[1]).verdict.endswith("in messages and input.")


@pytest.mark.parametrize(
    ("events", "summary"),
    [
        ([], "waiting"),
        ([ev.CallDecided(1, True, "a rule")], "running · approved by a rule"),
        ([ev.CallDecided(1, True, "you", edited={})], "running · edited and approved by you"),
        (
            [ev.CallDecided(1, False, "you"), ev.CallEnded(1, "denied", "")],
            "denied · denied by you",
        ),
        (
            [ev.CallReady(1, "lab.echo", "read", {}), ev.CallEnded(1, "not_run", "", seconds=2)],
            "not run · read · 2.0 s",
        ),
    ],
)
def test_the_summary_of_a_call(events, summary):
    records = [ev.Record(0, event) for event in [ev.CallTyped(make_call(1)), *events]]

    assert Trace(records).steps[0].summary == summary


@pytest.mark.parametrize(
    ("reply", "summary", "failed"),
    [
        (ev.ReplyEnded(ending="cut", seconds=2), "mock · chat · 2.0 s · cut", True),
        (
            ev.ReplyEnded(first_token_seconds=0.05, usage=ev.Usage(1200, 8, 64, cost=0.5)),
            "mock · chat · 0 ms · first token 50 ms · 1,200 in (64 cached), 8 out · $0.5000",
            False,
        ),
    ],
)
async def test_the_summary_of_a_request(library, log, reply, summary, failed):
    send_request(log)
    log.emit(reply)

    (request,) = (await library.read_trace(log.id)).requests

    assert request.summary == summary
    assert request.failed == failed
