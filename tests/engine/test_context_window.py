"""A long session is trimmed to fit the model's context."""

import json
from dataclasses import replace

import pytest

from tests.engine.support import NO_TOOLS, notices, of_type, say, stored_events, user_messages
from tests.support.server import answer, asking, refusal, usage
from toolchat.core import events as ev

TOO_LONG = "maximum context length exceeded"


@pytest.fixture
async def filled(world):
    """This conversation has had three results, which together overflow its model's window."""
    world.configure("[profiles.small]\ncontext_window = 3000")
    conversation = await world.conversation(profile="small")
    for _ in range(3):
        await world.turn(conversation, ("lab.echo", {"text": "x", "times": 3000}))
    return conversation


async def test_a_full_context_loses_old_results_first(world, filled):
    assert len(world.server.results[0]) < 300
    assert len(world.server.results[-1]) == 3000


async def test_a_full_context_loses_old_turns_next(world, filled):
    await say(world, filled, "y" * 4000)
    await say(world, filled, "z" * 4000)

    assert world.server.results == []
    assert "left out the oldest" in notices(world)[-1]


async def test_a_long_message_leaves_the_turns_that_still_fit_beside_it(world, filled):
    await say(world, filled, "y" * 5400)

    assert len(world.server.results) == 3


async def test_trimming_takes_nothing_from_the_record(world, filled):
    await say(world, filled, "y" * 7000)

    results = of_type(await stored_events(world, filled), ev.CallEnded)
    assert [len(ended.result) for ended in results] == [3000] * 3


async def test_a_message_that_alone_is_too_long_is_still_sent(world):
    world.configure("[profiles.small]\ncontext_window = 100")
    conversation = await world.conversation(profile="small", **NO_TOOLS)

    ended = await say(world, conversation, "y" * 7000)

    assert ended.outcome == "done"
    assert notices(world) == []


@pytest.mark.parametrize(
    "overflow",
    [refusal(400, TOO_LONG), [{"error": {"message": TOO_LONG}}]],
    ids=["as a refusal", "in the stream"],
)
async def test_an_overflow_that_the_server_reports_is_trimmed_and_sent_again(world, overflow):
    conversation = await world.conversation(**NO_TOOLS)
    await say(world, conversation, "x" * 7000)
    world.server.play(overflow)

    ended = await say(world, conversation, "second")

    assert ended.outcome == "done"
    assert user_messages(world.server) == ["second"]


async def test_an_overflow_with_nothing_to_trim_fails_the_turn(world):
    conversation = await world.conversation(**NO_TOOLS)
    world.server.play(refusal(400, TOO_LONG))

    ended = await conversation.send("go")

    assert "latest turn alone is too long" in ended.message
    assert len(world.server.bodies) == 1


@pytest.mark.parametrize(("counted", "factor"), [(1, 1), (1_000_000, 3)])
async def test_the_estimate_learns_from_the_server_within_bounds(world, counted, factor):
    conversation = await world.conversation(**NO_TOOLS)
    estimates = []

    def note_estimate(event):
        if isinstance(event, ev.RequestSent):
            estimates.append(conversation.status.context_tokens)

    conversation.subscribe(note_estimate)
    unknown_call = asking(("no.such", {}))
    world.server.play([*unknown_call, usage(counted, 1)])

    await say(world, conversation, "x" * 40_000)

    assert estimates[1] / estimates[0] == pytest.approx(factor, rel=0.05)


# What is too long by itself, and what each model gets

HUGE = "h" * 60_000


def limit_models(world, *, in_stream=False, **limits):
    """Have the server answer each model's requests, up to that model's number of bytes."""

    def reply(request):
        if len(world.server.bodies[-1]) <= limits[request["model"]]:
            return answer("ok")
        return [{"error": {"message": TOO_LONG}}] if in_stream else refusal(400, TOO_LONG)

    world.server.fallback = reply


@pytest.fixture(params=["known window", "refusal", "error in the stream"])
async def chat(world, request):
    """This conversation has had two turns with a model that reads 5,000 tokens."""
    window = "context_window = 5000" if request.param == "known window" else ""
    world.configure(f"[profiles.small]\n{window}\n[profiles.large]")
    in_stream = request.param == "error in the stream"
    limit_models(world, in_stream=in_stream, mock=20_000, large=10**7)
    conversation = await world.conversation(profile="small")
    await conversation.send("first")
    await conversation.send("second")
    return conversation


async def switch_to_large(conversation):
    model = conversation.model
    await model.switch(replace(model.choice, profile="large", model="large"))


async def reopen(world, info, **options):
    await world.close()
    conversation = await world.conversation(**options)
    await conversation.open_session(info)
    return conversation


async def test_an_oversized_message_fails_soon_and_claims_no_trim(world, chat):
    ended = await chat.send(HUGE)

    assert "latest turn alone is too long" in ended.message
    assert "earlier conversation is kept" in ended.message
    assert notices(world) == []
    assert len(world.server.bodies) <= 2 + 3


@pytest.mark.parametrize("resumed", [False, True])
async def test_the_message_after_an_oversized_one_has_the_conversation(world, chat, resumed):
    await chat.send(HUGE)
    if resumed:
        chat = await reopen(world, chat.status.info, profile="small")
    world.server.bodies.clear()

    await chat.send("third")

    first, second, stand_in, third = user_messages(world.server)
    assert (first, second, third) == ("first", "second", "third")
    assert "60,000 characters was too long" in stand_in
    assert len(world.server.bodies) == 1


async def test_a_message_is_never_sent_without_its_oversized_attachment(world, chat):
    ended = await chat.send("read it", [ev.NoteAdded(HUGE)])

    assert ended.outcome == "failed"
    assert all(HUGE in body for body in world.server.bodies[2:])


async def test_only_the_oversized_attachment_is_left_out_later(world, chat):
    await chat.send("read them", [ev.NoteAdded(HUGE), ev.NoteAdded("a small file")])

    await chat.send("third")

    sent = user_messages(world.server)
    assert sent[:2] + sent[3:] == ["first", "second", "a small file", "read them", "third"]


async def test_two_oversized_messages_cost_only_themselves(world, chat):
    await chat.send(HUGE)
    await chat.send(HUGE)

    assert (await chat.send("third")).outcome == "done"
    assert user_messages(world.server)[:2] == ["first", "second"]


async def test_a_retry_sends_the_oversized_message_itself(world, chat):
    await chat.send(HUGE)

    assert (await chat.retry()).outcome == "failed"


async def test_a_message_that_fits_on_a_retry_is_not_left_out_later(world, chat):
    await chat.send(HUGE)
    limit_models(world, mock=10**7)

    await chat.retry()

    kept = of_type(await stored_events(world, chat), ev.ContextTrimmed)
    assert [trim.omitted_entries for trim in kept] == [[4], []]


async def test_an_oversized_reply_costs_only_itself(world, chat):
    await say(world, chat, "write a lot", reply=HUGE)

    await chat.send("third")

    assert user_messages(world.server) == ["first", "second", "write a lot", "third"]
    assert "left out 1 very long message" in notices(world)[-1]


async def test_an_oversized_result_is_shortened_and_the_conversation_kept(world, chat):
    calls = [("lab.echo", {"text": letter, "times": 7000}) for letter in "abcde"]
    world.server.play(asking(*calls))

    ended = await chat.send("third")

    assert ended.outcome == "done"
    assert user_messages(world.server) == ["first", "second", "third"]
    assert "characters cut" in world.server.results[0]


async def test_a_larger_model_gets_the_oversized_message(world, chat):
    await chat.send(HUGE)
    await switch_to_large(chat)

    await chat.retry()

    assert user_messages(world.server) == ["first", "second", HUGE]


async def test_a_smaller_model_loses_only_what_is_too_long_for_it(world, chat):
    small = chat.model.choice
    await switch_to_large(chat)
    await chat.send(HUGE)
    await chat.model.switch(small)

    await chat.send("third")

    assert user_messages(world.server)[:2] == ["first", "second"]


async def fill(conversation):
    for letter in "abcdefgh":
        assert (await conversation.send(letter * 4000)).outcome == "done"


@pytest.mark.parametrize("way", ["switch", "resume", "fork"])
async def test_a_larger_model_gets_what_was_trimmed_for_another(world, chat, way):
    await fill(chat)
    assert "first" not in user_messages(world.server)
    info = chat.status.info
    if way == "fork":
        info = await world.workspace.sessions.fork(info)
    if way == "switch":
        await switch_to_large(chat)
    else:
        chat = await reopen(world, info, profile="large", model="large")

    await chat.send("last")

    assert len(user_messages(world.server)) == 11


async def test_a_trim_that_helped_is_used_again_at_once(world, chat):
    await fill(chat)
    before = user_messages(world.server)
    chat = await reopen(world, chat.status.info, profile="small")
    world.server.bodies.clear()

    await chat.send("last")

    assert user_messages(world.server) == [*before, "last"]
    assert len(world.server.bodies) == 1


async def test_a_wider_window_for_the_same_model_brings_the_history_back(world, filled):
    await say(world, filled, "y" * 7000)
    world.configure("[profiles.small]\ncontext_window = 300_000")

    await say(world, await reopen(world, filled.status.info, profile="small"))

    assert [len(result) for result in world.server.results] == [3000] * 3


async def test_a_trim_is_not_kept_if_its_request_fails_for_another_reason(world):
    conversation = await world.conversation(**NO_TOOLS)
    await say(world, conversation, "x" * 7000)
    world.server.play(refusal(400, TOO_LONG), refusal(402, "no credit"))
    await conversation.send("second")

    await say(world, conversation, "third")

    assert user_messages(world.server) == ["x" * 7000, "second", "third"]


async def test_a_server_that_always_overflows_is_asked_a_bounded_number_of_times(world):
    conversation = await world.conversation(**NO_TOOLS)
    for _ in range(120):
        await say(world, conversation, "x" * 200)
    world.server.bodies.clear()
    world.server.fallback = refusal(400, TOO_LONG)

    await conversation.send("go")

    assert len(world.server.bodies) == 8
    assert len(json.loads(world.server.bodies[-1])["messages"]) == 2


@pytest.mark.parametrize("went_on", [False, True])
async def test_a_conversation_that_the_first_release_forgot_comes_back(world, went_on):
    limit_models(world, mock=20_000)
    conversation = await world.conversation(**NO_TOOLS)
    origin = conversation.model.connection.origin
    refused = ev.ReplyEnded(ending="failed", problem=TOO_LONG, origin=origin)
    answered = [ev.ReplyEnded(text="ok", origin=origin), ev.TurnEnded("done")]
    past = [ev.TurnStarted("first"), *answered, ev.TurnStarted(HUGE), refused]
    past += [ev.ContextTrimmed(2, 2), refused, ev.TurnEnded("failed")]
    if went_on:
        past += [ev.TurnStarted("hello?"), refused, ev.ContextTrimmed(3, 3), *answered]
    log = world.workspace.sessions.new_log(world.folder, lambda event: None)
    for event in past:
        log.emit(event)
    await log.close()
    await conversation.open_session(log.info)

    await conversation.send("last")

    assert user_messages(world.server)[0] == "first"
