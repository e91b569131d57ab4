"""A call that comes as text ends the turn with its remedy, unless text mode reads it."""

import asyncio

import pytest

from tests.dialects.written_calls import ENVELOPE, FUNCTION, READ, UNREAD
from tests.engine.support import ECHO, NO_TOOLS, notices
from tests.support.server import answer, asking, delta
from toolchat.core import events as ev

HARMONY = UNREAD[0][1]
BOOK = '''
@tool(effect="read")
def book(seats: int, is_quiet: bool, tags: list[str], name: str) -> str:
    """Book a table."""
    return name
'''


async def send(world, conversation, *replies):
    world.events.clear()
    world.server.play(*replies)
    return await conversation.send("go")


def offers(world):
    return [notice.offer for notice in world.events_of(ev.Notice) if notice.offer]


async def test_a_leak_fails_the_turn_and_names_its_format_and_parser(world):
    ended = await send(world, await world.conversation(), answer(FUNCTION))

    assert ended.outcome == "failed"
    assert "(Qwen XML)" in ended.message
    assert "--tool-call-parser qwen3_coder" in ended.message
    assert world.runs == []


async def test_text_mode_is_offered_for_what_it_reads_and_runs_that(world):
    native = await world.conversation()
    for _, written in READ:
        await send(world, native, answer(written, 100))
        assert offers(world) == ["/api text"], written

        await send(world, await world.conversation(api="text"), answer(written), answer("ok"))
        assert [call.shown for call in world.events_of(ev.CallEnded)] == ["hi"], written


@pytest.mark.parametrize("api", ["chat", "text"])
async def test_what_text_mode_does_not_read_fails_with_no_offer(world, api):
    conversation = await world.conversation(api=api)
    for _, written in UNREAD:
        ended = await send(world, conversation, answer(written, 100))

        assert "wrote a call as text" in ended.message, written
        assert offers(world) == [], written
    assert world.runs == []


@pytest.mark.parametrize(
    "written",
    [f"<tool_call>{ENVELOPE}", FUNCTION.replace("</parameter>", "")],
    ids=["unclosed", "malformed"],
)
async def test_text_mode_is_not_offered_for_a_spoilt_call(world, written):
    ended = await send(world, await world.conversation(), answer(written))

    assert ended.outcome == "failed"
    assert offers(world) == []


async def test_a_call_left_in_the_reasoning_is_named(world):
    reply = [delta(reasoning_content=f"I need it. {FUNCTION}"), *answer("")]

    ended = await send(world, await world.conversation(), reply)

    assert "left a call (Qwen XML) in its reasoning" in ended.message
    assert offers(world) == []


async def test_a_call_rehearsed_before_an_answer_is_no_leak(world):
    reply = [delta(reasoning_content=FUNCTION), *answer("No need.")]

    assert await send(world, await world.conversation(), reply) == ev.TurnEnded("done")


async def test_a_leak_that_is_cut_names_both_faults(world):
    reply = [delta(content=FUNCTION[:-20]), {"choices": [{"delta": {}, "finish_reason": "length"}]}]

    ended = await send(world, await world.conversation(), reply)

    assert "token limit" in ended.message
    assert "Qwen XML" in ended.message


async def test_a_leak_beside_a_native_call_is_named_and_not_run(world):
    reply = [delta(content=HARMONY), *asking(ECHO)]

    await send(world, await world.conversation(), reply, answer("ok"))

    assert world.runs == ["echo a"]
    assert notices(world) == ["Another call came as text (Harmony), and is not run."]


async def test_without_tools_a_call_is_only_text(world):
    ended = await send(world, await world.conversation(**NO_TOOLS), answer(FUNCTION))

    assert ended == ev.TurnEnded("done")


async def test_a_stop_as_the_reply_ends_leaves_no_call_without_a_result(world):
    conversation = await world.conversation()
    turn = asyncio.create_task(send(world, conversation, asking(ECHO)))
    conversation.subscribe(lambda event: isinstance(event, ev.ReplyEnded) and turn.cancel())

    await asyncio.wait([turn])

    assert [call.state for call in world.events_of(ev.CallEnded)] == ["cancelled"]


async def test_xml_values_get_the_schemas_types_and_the_card_says_so(world):
    world.plugin("desk.py", BOOK)
    values = {"seats": "6", "is_quiet": "False", "tags": '["a"]', "name": "007"}
    parameters = "".join(f"<parameter={key}>\n{values[key]}\n</parameter>\n" for key in values)
    written = f"<tool_call>\n<function=desk.book>\n{parameters}</function>\n</tool_call>"

    await send(world, await world.conversation(api="text"), answer(written), answer("ok"))

    (ready,) = world.events_of(ev.CallReady)
    assert ready.arguments == {"seats": 6, "is_quiet": False, "tags": ["a"], "name": "007"}
    assert "read as Qwen XML" in ready.guess


async def test_the_model_is_told_how_to_mend_a_malformed_call(world):
    written = FUNCTION.replace("</parameter>", "")

    await send(world, await world.conversation(api="text"), answer(written), answer("ok"))

    assert "not well-formed Qwen XML; write it as <tool>" in world.events_of(ev.CallEnded)[0].shown
    assert world.runs == []


async def test_the_card_of_a_fenced_call_says_that_it_was_a_guess(world):
    written = '```\n<tool>lab.echo({"text": "hi"})</tool>\n```'

    await send(world, await world.conversation(api="text"), answer(written), answer("ok"))

    assert world.runs == ["echo hi"]
    assert world.events_of(ev.CallReady)[0].guess == "a code block was meant as a call"


async def test_a_fenced_call_that_is_in_doubt_neither_runs_nor_passes_for_an_answer(world):
    written = 'I\'ll send:\n```\n<tool>lab.echo({"text": "hi"})</tool>\n```\nPlease confirm.'

    ended = await send(world, await world.conversation(api="text"), answer(written))

    assert (ended.outcome, world.runs) == ("failed", [])


async def test_text_mode_keeps_an_example_whole_and_says_that_it_did_not_run(world):
    written = 'The marker is:\n```\n<tool>lab.echo({"text": "hi"})</tool>\n```'

    ended = await send(world, await world.conversation(api="text"), answer(written))

    assert (ended.outcome, world.runs) == ("done", [])
    assert world.events_of(ev.ReplyEnded)[0].text == written
    assert "taken for an example" in notices(world)[0]


@pytest.mark.parametrize(("options", "outcome"), [({}, "failed"), (NO_TOOLS, "done")])
async def test_a_promised_call_that_never_came_fails_a_turn_with_tools(world, options, outcome):
    reply = [delta("tool_calls", content="One moment.")]

    ended = await send(world, await world.conversation(**options), reply)

    assert ended.outcome == outcome
    assert " ".join([ended.message, *notices(world)]).count("sent none") == 1


@pytest.mark.parametrize("api", ["chat", "text"])
async def test_an_answer_that_may_be_a_call_brings_a_warning(world, api):
    written = f"Ich suche das jetzt.\n```json\n{ENVELOPE}\n```"

    ended = await send(world, await world.conversation(api=api), answer(written))

    assert (ended.outcome, world.runs) == ("done", [])
    assert "may be a call" in notices(world)[0]
