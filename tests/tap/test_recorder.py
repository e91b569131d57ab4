"""A program's flows become ordinary sessions."""

import asyncio
import json

import pytest

from tests.support.server import (
    answer,
    asking,
    blocks,
    delta,
    items,
    message_item,
    text_block,
    thinking_block,
    tool_use,
    usage,
)
from tests.tap.fake_flows import UPSTREAM, FakeFlow, Watcher, called, chat, result, said
from toolchat.core import events as ev
from toolchat.core.errors import ToolchatError
from toolchat.core.status import SessionOpened
from toolchat.devtools.why.sessions import examine_session
from toolchat.tap.flow import FlowError
from toolchat.util.masking import Masker

GET = ("get_order", {"id": "A1"})
SLOW_DOWN = (429, {"error": {"message": "Slow down"}})


@pytest.fixture
async def tap(world):
    watcher = Watcher(await world.open())
    yield watcher
    await watcher.recorder.close()


async def kinds(tap, number=0):
    return [event.kind for event in await tap.read(number) if event.kind != "stream_received"]


async def wait_for_deltas(tap):
    """Wait until the latest conversation has shown a part of its reply."""
    seen = asyncio.Event()
    while not tap.conversations:
        await asyncio.sleep(0.001)
    stop = await tap.conversations[-1].follow(lambda e: isinstance(e, ev.DELTAS) and seen.set())
    await seen.wait()
    stop()


async def test_a_call_and_its_result_are_one_turn_of_one_session(tap):
    await tap.watch(chat("Where?"), asking(GET))
    await tap.watch(chat("Where?", called(GET), result("shipped")), answer("On Monday."))

    assert await kinds(tap) == [
        "turn_started",
        "request_sent",
        "reply_ended",
        "call_passed_on",
        "call_ended",
        "request_sent",
        "reply_ended",
        "turn_ended",
    ]
    assert await tap.read(0, ev.CallEnded) == [
        ev.CallEnded(1, "done", "shipped", answered_by="program")
    ]
    assert [(each.title, each.model) for each in tap.conversations] == [("Where?", "mock")]


async def test_a_reply_has_its_origin_and_the_relays_times(tap):
    await tap.watch(chat("Hi"), [delta(role="assistant"), *answer("Hello")])

    (reply,) = await tap.read(0, ev.ReplyEnded)
    assert reply.origin == f"chat {UPSTREAM} mock"
    assert (reply.first_token_seconds, reply.seconds) == (0.02, 0.04)


async def test_a_name_is_taken_as_the_program_spells_it(tap):
    await tap.watch(chat("Hi", tools=["crm__get"]), asking(("crm__get", {})))

    (reply,) = await tap.read(0, ev.ReplyEnded)
    assert reply.calls[0].tool == "crm__get"
    assert await tap.read(0, ev.Notice) == []


@pytest.mark.parametrize(
    ("upstream", "model", "has_cost"),
    [
        ("https://api.openai.com/v1", "gpt-4o", True),
        (UPSTREAM, "gpt-4o", True),
        (UPSTREAM, "gpt-oss-120b", False),
        ("http://localhost:11434/v1", "gpt-4o", False),
    ],
)
async def test_cost_follows_the_upstream_and_the_model(tap, upstream, model, has_cost):
    await tap.watch(chat("Hi", model=model), [*answer("Hi"), usage(1000, 10)], upstream=upstream)

    spent = tap.conversations[0].status.session_usage
    assert (spent.total, bool(spent.cost)) == (1010, has_cost)


async def test_a_profile_with_no_prices_leaves_its_address_the_list_price(world):
    world.configure(f'[profiles.gateway]\nbase_url = "{UPSTREAM}"')
    tap = Watcher(await world.open())
    await tap.watch(chat("Hi", model="gpt-4o"), [*answer("Hi"), usage(1000, 10)])
    await tap.recorder.close()

    assert tap.conversations[0].status.session_usage.cost


async def test_a_messages_conversation_goes_on_without_its_thinking(tap):
    opening = [{"role": "user", "content": "Where?"}]
    body = {"model": "mock", "max_tokens": 9, "messages": opening}
    await tap.watch(body, blocks(thinking_block("Hm", "s"), tool_use(*GET)), api="messages")
    answered = {"type": "tool_result", "tool_use_id": "c0", "content": "gone", "is_error": True}
    later = [
        *opening,
        {"role": "assistant", "content": [tool_use(*GET)]},
        {"role": "user", "content": [answered | {"cache_control": {"type": "ephemeral"}}]},
    ]
    await tap.watch(body | {"messages": later}, blocks(text_block("Sorry.")), api="messages")

    assert [(each.state, each.shown) for each in await tap.read(0, ev.CallEnded)] == [
        ("failed", "gone")
    ]


async def test_a_request_continues_the_reply_that_it_names(tap):
    for name in ("r1", "r2"):
        reply = {"id": name, "object": "response", "output": [message_item("Hello")]}
        await tap.watch({"model": "mock", "input": "Hi"}, reply, api="responses")
    body = {"model": "mock", "input": "More", "previous_response_id": "r1"}
    await tap.watch(body, items(message_item("Yes")), api="responses")

    assert [each.text for each in await tap.read(0, ev.TurnStarted)] == ["Hi", "More"]
    assert len(tap.conversations) == 2


async def test_a_call_to_a_tool_that_the_api_defines_is_the_programs_like_any_other(tap):
    patch = {"type": "apply_patch_call", "call_id": "p1", "operation": {"path": "a.py"}}
    output = {"type": "apply_patch_call_output", "call_id": "p1", "output": "patched"}
    opening = [{"role": "user", "content": "Fix it"}]
    body = {"model": "mock", "tools": [{"type": "apply_patch"}], "input": opening}
    await tap.watch(body, items(message_item("I will."), patch), api="responses")
    later = body | {"input": [*opening, message_item("I will."), patch, output]}
    await tap.watch(later, items(message_item("Done.")), api="responses")

    asked, _ = await tap.read(0, ev.ReplyEnded)
    assert ([call.tool for call in asked.calls], asked.hosted) == (["apply_patch"], [])
    assert asked.opaque["items"][-1] == patch
    assert [each.shown for each in await tap.read(0, ev.CallEnded)] == ["patched"]
    assert await tap.read(0, ev.Notice) == []


async def test_an_unknown_previous_reply_is_said(tap):
    body = {"model": "mock", "input": "More", "previous_response_id": "old"}
    await tap.watch(body, items(message_item("Yes")), api="responses")

    (notice,) = await tap.read(0, ev.Notice)
    assert "The server holds" in notice.text


async def test_an_http_error_keeps_its_body_and_a_retry_follows_it(tap):
    await tap.watch(chat("Hi"), SLOW_DOWN)
    await tap.watch(chat("Hi"), answer("Hello"))

    assert await tap.read(0, ev.TurnEnded) == [
        ev.TurnEnded("failed", "HTTP 429: Slow down"),
        ev.TurnEnded("done"),
    ]
    assert [each.text for each in await tap.read(0, ev.TurnStarted)] == ["Hi", None]
    assert json.loads((await tap.read(0, ev.StreamReceived))[0].chunks[0][1]) == SLOW_DOWN[1]


async def test_a_server_that_cannot_be_reached_fails_the_turn(tap):
    await tap.watch(chat("Hi"), FlowError("Nobody listens."))

    assert await tap.read(0, ev.TurnEnded) == [ev.TurnEnded("failed", "Nobody listens.")]


async def test_a_call_in_a_cut_stream_is_not_passed_on(tap):
    await tap.watch(chat("Hi"), [*asking(GET)[:2], FlowError("The server hung up.")])

    assert [each.state for each in await tap.read(0, ev.CallEnded)] == ["cancelled"]
    assert await tap.read(0, ev.TurnEnded) == [ev.TurnEnded("failed", "The server hung up.")]


async def test_a_program_may_leave_once_the_reply_has_said_why_it_ended(tap):
    await tap.watch(chat("Hi"), [*answer("Hello"), FlowError("The program closed it.")])

    assert await tap.read(0, ev.TurnEnded) == [ev.TurnEnded("done")]


async def test_a_held_reply_that_breaks_off_has_failed_whatever_it_said(tap):
    flow = FakeFlow(chat("Hi"), [*asking(GET), FlowError("The server hung up.")])
    recording = await tap.recorder.begin(flow.request)

    reply, _, _ = await recording.read(flow)

    assert reply.ending == "failed"


async def test_a_reply_that_cannot_be_read_keeps_all_its_bytes(tap):
    await tap.watch(chat("Hi"), [b"data: {oops\n\n", b"data: later\n\n"])

    (stream,) = await tap.read(0, ev.StreamReceived)
    assert "data: later" in "".join(lines for _, lines in stream.chunks)
    assert "not whole JSON" in (await tap.read(0, ev.TurnEnded))[0].message


@pytest.mark.parametrize("body", [b'{"messages": [', b"[]", b"\xff", b"[" * 100_000, b""], ids=len)
async def test_a_body_that_cannot_be_read_is_kept_with_the_servers_answer(tap, body):
    await tap.watch(body, (400, b"Bad JSON"))

    (sent,) = await tap.read(0, ev.RequestSent)
    assert "".join(sent.body) == body.decode(errors="replace")
    assert "could not be read" in (await tap.read(0, ev.Notice))[0].text
    assert await tap.read(0, ev.TurnEnded) == [ev.TurnEnded("failed", "HTTP 400: Bad JSON")]


async def test_a_body_that_cannot_be_read_cannot_be_held(tap):
    with pytest.raises(ToolchatError, match="not JSON"):
        await tap.recorder.begin(FakeFlow(b"{").request)


@pytest.mark.parametrize(
    ("call", "fault"),
    [(("erase", {}), "offers no tool"), (("get_order", '{"id": A1}'), "not valid JSON")],
)
async def test_a_faulty_call_is_passed_on_with_a_warning(tap, call, fault):
    await tap.watch(chat("Hi"), asking(call))

    (passed_on,) = await tap.read(0, ev.CallPassedOn)
    assert fault in passed_on.fault
    assert fault in (await tap.read(0, ev.Notice))[0].text


async def test_a_call_with_no_result_is_ended_when_the_tap_closes(tap):
    await tap.watch(chat("Hi"), asking(GET))
    assert await tap.read(0, ev.CallEnded) == []

    await tap.recorder.close()

    assert [each.state for each in await tap.read(0, ev.CallEnded)] == ["passed_on"]
    assert await tap.read(0, ev.TurnEnded) == [ev.TurnEnded("done")]


async def test_the_stored_body_is_the_programs_own_text(tap):
    text = '{ "model" :"m",\r\n\t"n":1.50,"messages": [{"content":"\\u00e9é\\/","role":"user"}] }\n'
    await tap.watch(text.encode(), answer("Hi"))

    trace = await tap.library.read_trace(tap.conversations[0].id)
    assert trace.body(trace.requests[0]) == text


async def test_a_later_request_stores_only_what_is_new(tap):
    await tap.watch(chat("x" * 5000), answer("Yes"))
    await tap.watch(chat("x" * 5000, said("Yes"), "More"), answer("No"))

    later = (await tap.read(0, ev.RequestSent))[1]
    assert sum(len(step) for step in later.body if isinstance(step, str)) < 100


async def test_a_request_waits_for_the_record_of_the_reply_that_it_follows(tap):
    backlog = asyncio.Event()
    first = FakeFlow(chat("Where?"), [backlog, *asking(GET)])
    first.is_over = True
    asyncio.get_running_loop().call_later(0.1, backlog.set)

    second = tap.watch(chat("Where?", called(GET), result("shipped")), answer("On Monday."))
    await asyncio.gather(tap.recorder.watch(first), second)

    assert len(tap.conversations) == 1


async def test_one_who_follows_in_the_middle_of_a_reply_misses_nothing(tap):
    rest = asyncio.Event()
    reply = [delta(content="One "), rest, *answer("two")]
    watching = asyncio.create_task(tap.watch(chat("Count"), reply))
    await wait_for_deltas(tap)
    assert tap.conversations[0].is_busy

    events = []
    rest.set()
    await tap.conversations[0].follow(events.append)
    await watching

    assert isinstance(events[0], SessionOpened)
    assert [each.kind for each in events[0].past] == ["turn_started", "request_sent"]
    assert "".join(each.text for each in events if isinstance(each, ev.TextDelta)) == "One two"
    assert events[-1] == ev.TurnEnded("done")


async def test_a_cancelled_watch_ends_its_reply_and_turn(tap):
    watching = asyncio.create_task(tap.watch(chat("Hi"), [delta(content="One "), asyncio.Event()]))
    await wait_for_deltas(tap)

    watching.cancel()
    await asyncio.wait([watching])

    assert [(each.text, each.ending) for each in await tap.read(0, ev.ReplyEnded)] == [
        ("One ", "cancelled")
    ]
    assert not tap.conversations[0].is_busy


async def test_the_program_goes_on_without_the_round_that_was_denied(tap):
    flow = FakeFlow(chat("Hi"), asking(("erase", {})), asking(GET))
    recording = await tap.recorder.begin(flow.request)
    await recording.read(flow)
    recording.session.emit(ev.CallEnded(1, "denied", "denied"))
    recording.record_retry(json.dumps(chat("Hi", called(("erase", {})), result("no"))).encode())
    await recording.read(flow)
    recording.close(was_passed_on=True)

    await tap.watch(chat("Hi", called(GET), result("shipped")), answer("On Monday."))

    senders = [each.sender for each in await tap.read(0, ev.RequestSent)]
    assert senders == ["program", "relay", "program"]
    assert [(each.call, each.state) for each in await tap.read(0, ev.CallEnded)] == [
        (1, "denied"),
        (2, "done"),
    ]


async def test_an_edited_call_tells_its_conversation_from_a_twin(tap):
    flow = FakeFlow(chat("Hi"), asking(GET))
    recording = await tap.recorder.begin(flow.request)
    await recording.read(flow)
    recording.session.emit(ev.CallDecided(1, True, "user", edited={"id": "B2"}))
    recording.close(was_passed_on=True)
    await tap.watch(chat("Hi"), asking(GET))

    await tap.watch(chat("Hi", called(("get_order", {"id": "B2"})), result("ok")), answer("Yes"))

    assert [each.shown for each in await tap.read(0, ev.CallEnded)] == ["ok"]


async def test_a_reply_that_was_withheld_can_be_asked_for_again(tap):
    flow = FakeFlow(chat("Hi"), asking(GET))
    recording = await tap.recorder.begin(flow.request)
    await recording.read(flow)
    recording.close(was_passed_on=False)

    await tap.watch(chat("Hi"), answer("Hello"))

    assert [each.state for each in await tap.read(0, ev.CallEnded)] == ["cancelled"]
    assert [each.outcome for each in await tap.read(0, ev.TurnEnded)] == ["cancelled", "done"]


async def test_fifty_conversations_at_once_with_one_opening_lose_nothing(tap):
    async def converse(number):
        call = ("get_order", {"id": number})
        await tap.watch(chat("Go"), asking(call, size=2))
        await tap.watch(chat("Go", called(call), result(f"r{number}")), answer(f"a{number}", 1))

    await asyncio.gather(*map(converse, range(50)))
    await tap.recorder.close()

    assert len(tap.conversations) == 50
    for position in range(50):
        asked, answered = await tap.read(position, ev.ReplyEnded)
        number = json.loads(asked.calls[0].arguments)["id"]
        (ended,) = await tap.read(position, ev.CallEnded)
        assert (ended.shown, answered.text) == (f"r{number}", f"a{number}")


async def test_a_programs_messages_are_not_offered_as_the_users_own(tap, world):
    await tap.watch(chat("Write a title"), answer("Hello"))
    await tap.conversations[0].flush()

    assert await tap.library.read_recent_messages(world.folder) == []


CENTS = {"type": "object", "properties": {"cents": {"type": "integer"}}, "required": ["cents"]}


def offering_refund(*messages):
    tool = {"type": "function", "function": {"name": "refund", "parameters": CENTS}}
    return chat("Refund it", *messages) | {"tools": [tool]}


async def count_failures(tap):
    """Count them as the list of sessions, the inspector, the tap's tab and `why` do."""
    (conversation,) = tap.conversations
    await conversation.flush()
    info = await tap.library.find(conversation.id)
    trace = await tap.library.read_trace(conversation.id)
    findings = examine_session(trace, Masker({})).findings
    failed = [step for step in trace.steps if step.failed]
    return [info.failures, len(failed), int(conversation.has_failure), len(findings)]


@pytest.mark.parametrize(
    ("call", "before", "text", "after"),
    [
        (("refund", {"cents": 1990}), 0, "refunded", 0),
        (("refund", {"cents": "19.90 EUR"}), 1, "refunded", 1),
        (("refund", {}), 1, "Error: no cents", 1),
        (("repay", {"cents": 1990}), 1, "What?", 1),
        (("refund", {"cents": "1990"}), 1, "refunded", 0),
        (("refund", {"cents": "1990"}), 1, "Error: not an integer", 1),
    ],
)
async def test_a_call_has_one_verdict_before_and_after_its_result(tap, call, before, text, after):
    await tap.watch(offering_refund(), asking(call))

    assert await count_failures(tap) == [before] * 4
    assert [notice.level for notice in await tap.read(0, ev.Notice)] == ["warning"] * before

    await tap.watch(offering_refund(called(call), result(text)), answer("Done."))

    assert await count_failures(tap) == [after] * 4


async def test_a_request_that_comes_while_its_call_is_checked_continues_the_session(tap):
    call = ("refund", {"cents": "19.90 EUR"})
    first = asyncio.create_task(tap.watch(offering_refund(), asking(call)))
    while not tap.conversations or not tap.conversations[0].log.history.open_calls:
        await asyncio.sleep(0)
    await tap.watch(offering_refund(called(call), result("refunded")), answer("Done."))
    await first

    assert await count_failures(tap) == [1] * 4
