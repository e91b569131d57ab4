"""Shrinking over HTTP: stopping, replies that fail, the comparisons and the report."""

import asyncio
import itertools
import json
import threading

import pytest
from markdown_it import MarkdownIt

from tests.devtools.why.shrinking.bodies import add_bad_pattern, make_body
from tests.support.server import Http, answer, asking, delta, refusal
from toolchat.devtools.why.shrinking import Shrinker
from toolchat.devtools.why.shrinking.report import Redactor
from toolchat.dialects import DIALECTS
from toolchat.util.masking import Masker

KEY = "sk-a-key-that-is-long-enough"
REFUSED = refusal(400, "failed to parse grammar")
LEAK = '<tool_call>{"name": "tool_2", "arguments": {"id": "A1"}}</tool_call>'


@pytest.fixture
async def make_shrinker(world):
    sender = (await world.conversation()).model.open_trials()

    def make(body, api="chat", **options):
        return Shrinker(sender, DIALECTS[api], body, Masker({"A_API_KEY": KEY}), **options)

    yield make
    await sender.close()


def faulty_body(**fields):
    body = make_body("chat", tools=4, turns=1, **fields)
    add_bad_pattern("chat", body, 2)
    return body


def reply(body, text="Fine.", *, calls=False, tokens=0):
    if body.get("stream"):
        return asking(("tool_2", {"id": "A1"})) if calls else answer(text)
    message = {"role": "assistant", "content": text}
    if calls:
        function = {"name": "tool_2", "arguments": '{"id": "A1"}'}
        message["tool_calls"] = [{"id": "c", "type": "function", "function": function}]
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}
    usage = {"prompt_tokens": tokens, "completion_tokens": 1}
    return Http(200, {"choices": [choice], "usage": usage}, {"Content_Type": "application/json"})


def refuse_pattern(body):
    return REFUSED if "3000" in json.dumps(body) else reply(body)


def blamed(result):
    return [(each.culprit, each.pointer) for each in result.diagnoses]


async def test_the_plan_names_the_server_the_budget_and_what_is_stripped(world, make_shrinker):
    plan = await make_shrinker(faulty_body(plugins=[{"id": "web"}]), budget=7).plan()
    text = " ".join(plan.describe())
    assert f"up to 7 requests for mock to {world.server.url}/chat/completions" in text
    assert "tokens" in text
    assert "plugins" in text
    assert world.server.bodies == []


async def test_progress_is_told_before_each_request(world, make_shrinker):
    world.server.fallback = refuse_pattern
    seen = []
    await make_shrinker(faulty_body()).run(seen.append)
    assert [progress.sent for progress in seen] == list(range(len(world.server.bodies)))
    assert seen[-1].size < seen[0].size


async def test_an_accepted_request_is_ended_once_its_reply_begins(world, make_shrinker):
    released = threading.Event()
    endless = [delta(content="Once"), released.wait]
    world.server.play(REFUSED, endless)
    result = await make_shrinker(faulty_body(), budget=2).run()
    released.set()
    assert (result.outcome, result.sent) == ("budget", 2)


async def test_a_stop_ends_the_request_and_gives_the_best_so_far(world, make_shrinker):
    released = threading.Event()
    shrinker = make_shrinker(faulty_body())
    loop = asyncio.get_running_loop()
    world.server.play(
        REFUSED, REFUSED, [lambda: loop.call_soon_threadsafe(shrinker.stop), released.wait]
    )
    result = await shrinker.run()
    released.set()
    assert (result.outcome, result.sent) == ("stopped", 3)
    assert result.smallest == json.loads(world.server.bodies[1])


@pytest.mark.parametrize("status", [401, 429, 503])
async def test_a_fault_beside_the_request_is_no_verdict(world, make_shrinker, status):
    world.server.play(REFUSED)
    world.server.fallback = refusal(status, "Not now.")
    result = await make_shrinker(faulty_body()).run()
    assert result.outcome == "no_verdict"
    assert result.smallest == faulty_body()
    assert len(world.server.bodies) == 2


async def test_one_internal_error_on_the_way_does_not_mislead(world, make_shrinker):
    world.server.play(REFUSED, refusal(500, "Oops."))
    world.server.fallback = refuse_pattern
    result = await make_shrinker(faulty_body()).run()
    assert world.server.bodies[1] == world.server.bodies[2]
    assert len(result.diagnoses) == 1


async def test_a_request_that_does_not_fail_is_said_not_to(world, make_shrinker):
    world.server.fallback = lambda body: reply(body, tokens=len(json.dumps(body)))
    result = await make_shrinker(faulty_body()).run()
    assert (result.outcome, result.diagnoses) == ("no_failure", [])
    assert "did not fail" in result.summary


async def test_a_refusal_of_only_the_stream_is_the_servers_fault(world, make_shrinker):
    world.server.fallback = lambda body: refuse_pattern(body) if body["stream"] else reply(body)
    result = await make_shrinker(faulty_body()).run()
    [diagnosis] = result.diagnoses
    assert (diagnosis.culprit, diagnosis.rule) == ("server", "streaming-differs")
    assert diagnosis.pointer.endswith("/pattern")
    assert "--no-stream" in diagnosis.fix


@pytest.mark.parametrize("stream", [True, False])
async def test_a_call_that_vanishes_only_when_streamed_is_shrunk(world, make_shrinker, stream):
    def serve(body):
        return reply(body, calls=not body["stream"] and "tool_2" in json.dumps(body))

    world.server.fallback = serve
    result = await make_shrinker(faulty_body(stream=stream)).run()
    assert blamed(result) == [("server", "/tools/2")]
    assert result.smallest["stream"]


async def test_a_model_that_calls_now_and_then_is_no_fault_of_streaming(world, make_shrinker):
    chance = itertools.cycle([False, True, False, True, True, True])
    world.server.fallback = lambda body: reply(body, calls=next(chance))
    assert (await make_shrinker(faulty_body()).run()).diagnoses == []


async def test_a_call_that_leaks_every_other_time_is_shrunk(world, make_shrinker):
    chance = itertools.cycle([False, True])

    def serve(body):
        leaks = "tool_2" in json.dumps(body) and next(chance)
        return reply(body, LEAK if leaks else "Fine.")

    world.server.fallback = serve
    result = await make_shrinker(faulty_body()).run()
    assert blamed(result) == [("server", "/tools/2")]
    assert "failed in 2 of 4 tries" in result.notes[0]


async def test_a_reply_with_no_bytes_is_a_failure_to_shrink(world, make_shrinker):
    empty = Http(200, "", {"Content_Type": "text/event-stream"})
    world.server.fallback = lambda body: empty if "tool_2" in json.dumps(body) else reply(body)
    result = await make_shrinker(faulty_body()).run()
    assert blamed(result) == [("server", "/tools/2")]


async def test_a_failure_that_does_not_come_again_is_not_shrunk(world, make_shrinker):
    world.server.play(refusal(500, "Oops."))
    world.server.fallback = reply
    result = await make_shrinker(faulty_body()).run()
    assert (result.outcome, result.sent) == ("no_verdict", 6)
    assert blamed(result) == [("server", "")]


def without_nested(body):
    return json.dumps(body["messages"]) + "tool " * len(body.get("tools", ()))


@pytest.mark.parametrize(
    ("render", "pointer"),
    [
        (lambda body: json.dumps(body["messages"]), "/tools"),
        (lambda body: json.dumps([body.get("tools"), body["messages"][-1]]), "/messages/0"),
        (without_nested, "/tools/0/function/parameters/$defs/Address/properties"),
    ],
    ids=["tools", "system prompt", "nested schema"],
)
async def test_equal_counts_prove_that_a_field_was_dropped(world, make_shrinker, render, pointer):
    world.server.fallback = lambda body: reply(body, tokens=len(render(body)))
    body = make_body("chat", tools=2, turns=0)
    body["messages"].insert(0, {"role": "system", "content": "Be brief."})
    result = await make_shrinker(body).run()
    assert blamed(result) == [("server", pointer)]


async def test_a_count_that_never_changes_proves_nothing(world, make_shrinker):
    world.server.fallback = lambda body: reply(body, tokens=900)
    result = await make_shrinker(faulty_body()).run()
    assert result.diagnoses == []
    assert "prove nothing" in result.notes[0]


@pytest.mark.parametrize(
    ("secret", "fields"),
    [
        (KEY, {"user": KEY}),
        ("a-gateways-own-key", {"api_key": "a-gateways-own-key"}),
        ("s3cr3t", {"user": "https://files.example/a.png?X-Amz-Signature=s3cr3t&size=2"}),
        ("hunter2", {"user": "https://ada:hunter2@files.example/"}),
        (
            "the-crm-servers-token",
            {
                "tools": [{"type": "mcp", "authorization": "the-crm-servers-token"}],
                "user": "the-crm-servers-token",
            },
        ),
    ],
)
async def test_no_secret_reaches_the_result(world, make_shrinker, secret, fields):
    world.server.fallback = lambda _: refusal(400, f"Cannot use {json.dumps(fields)}")
    result = await make_shrinker(faulty_body() | fields, budget=1).run()
    assert secret not in repr(result)
    assert "[masked key]" in result.curl


async def test_no_part_of_a_key_is_left_when_lines_are_dropped(world):
    secret = "the first line of a secret\nand its second"
    world.server.fallback = lambda body: REFUSED if "bad" in json.dumps(body) else reply(body)
    body = make_body("chat", tools=0, turns=0)
    body["messages"][0]["content"] = "Filler.\n" * 40 + f"bad {secret}"
    sender = (await world.conversation()).model.open_trials()
    result = await Shrinker(sender, DIALECTS["chat"], body, Masker({"A_API_KEY": secret})).run()
    await sender.close()
    assert "first line" not in repr(result)


def test_a_text_is_not_cut_inside_a_key_that_toolchat_knows():
    assert Redactor(Masker({"A_API_KEY": KEY}), {}).find_safe_cut(f"Use {KEY[:-3]}") == 4


async def test_the_report_has_a_command_for_the_smallest_request(world, make_shrinker):
    world.server.fallback = refuse_pattern
    result = await make_shrinker(faulty_body()).run()
    first, *body, last = result.curl.splitlines()
    assert f"{world.server.url}/chat/completions" in first
    assert (json.loads("".join(body)), last) == (result.smallest, "JSON")
    assert f"```sh\n{result.curl}\n```" in result.report
    assert "read it before you post" in result.report


async def test_a_servers_words_are_no_markup_in_the_report(world, make_shrinker):
    world.server.fallback = refusal(400, "``` <img src=x> \x1b[31m")
    report = (await make_shrinker(faulty_body(), budget=1).run()).report
    assert "````text\n" in report
    assert "<img" not in MarkdownIt().render(report)
    assert "\x1b" not in report
