"""A tapped program's keys reach no file and no screen."""

import json

import pytest

from tests.support.server import answer, asking, items, message_item, slices, sse
from tests.tap.fake_flows import FakeFlow, Watcher, called, chat, result
from toolchat.core import events as ev
from toolchat.util.masking import MASK

KEY = "sk-program/0123456789abcdefghij"


class Follower(Watcher):
    """This also keeps what a front end would be shown of the first conversation."""

    async def record(self, body, reply, key=KEY):
        flow = FakeFlow(body, reply, secrets=[key])
        recording = await self.recorder.begin(flow.request)
        self.shown = []
        await recording.conversation.follow(self.shown.append)
        unmasked, _, _ = await recording.read(flow)
        recording.close(was_passed_on=True)
        await self.recorder.close()
        return unmasked


@pytest.fixture
async def tap(world):
    return Follower(await world.open())


@pytest.mark.parametrize(
    "reply",
    [
        (401, {"error": {"message": f"Incorrect key: {KEY}"}}),
        (401, json.dumps({"error": KEY}).replace("/", "\\/").encode()),
        (401, {"error": {"message": "x" * 575 + KEY}}),
        [{"error": {"message": "x" * 575 + KEY}}],
        [piece.encode() for piece in slices(sse(answer(KEY, size=99)), 7)],
    ],
    ids=["error", "escaped", "cut short", "cut short in a stream", "split over chunks"],
)
async def test_a_key_that_the_server_echoes_is_masked(tap, world, reply):
    await tap.record(chat(f"Is {KEY} valid?"), reply)

    part = KEY[11:21]
    assert part not in repr(tap.shown)
    assert part not in repr(await tap.read())
    files = [path for path in world.folders.home.rglob("*") if path.is_file()]
    assert not any(part.encode() in path.read_bytes() for path in files)


async def test_a_key_that_comes_in_fragments_cannot_be_put_together(tap):
    await tap.record(chat("Hi"), answer(f"It is {KEY}, says he", size=3))

    deltas = [each.text for each in tap.shown if isinstance(each, ev.TextDelta)]
    assert "".join(deltas) == f"It is {MASK}, says he"
    replayed = await tap.library.read_replay(tap.conversations[0].id)
    texts = [each.event.text for each in replayed if isinstance(each.event, ev.TextDelta)]
    assert "".join(texts).startswith("It is ")
    assert KEY[:6] not in "".join(texts)


async def test_words_that_only_start_like_a_key_are_all_shown_and_kept(tap):
    reply = answer("Ask-pro risks", size=1)
    await tap.record(chat("Hi"), reply)

    deltas = [each.text for each in tap.shown if isinstance(each, ev.TextDelta)]
    assert "".join(deltas) == "Ask-pro risks"
    (stream,) = await tap.read(0, ev.StreamReceived)
    assert "".join(lines for _, lines in stream.chunks) == sse(reply) + "data: [DONE]\n\n"


@pytest.mark.parametrize("size", [3, 99])
async def test_the_gate_gets_a_call_with_its_key_and_the_screen_does_not(tap, size):
    unmasked = await tap.record(chat("Hi"), asking(("get_order", {"key": KEY}), size=size))

    assert json.loads(unmasked.calls[0].arguments) == {"key": KEY}
    assert KEY not in repr(tap.shown)


async def test_a_conversation_goes_on_after_a_call_with_a_key(tap):
    call = ("get_order", {"key": KEY})
    await tap.watch(chat("Hi"), asking(call, size=99), secrets=[KEY])
    await tap.watch(chat("Hi", called(call), result(KEY)), answer("Yes"), secrets=[KEY])

    assert [each.shown for each in await tap.read(0, ev.CallEnded)] == [MASK]


@pytest.mark.parametrize(
    ("key", "shown"),
    [("ollama", "ollama"), ("x", "x"), ("not-needed", "not-needed"), ("sk-1234", MASK)],
)
async def test_a_short_key_is_masked_only_if_it_is_no_word(tap, key, shown):
    await tap.record(chat(f"Use {key}"), answer("Yes"), key)

    assert await tap.read(0, ev.TurnStarted) == [ev.TurnStarted(f"Use {shown}")]


async def test_a_key_in_the_body_for_a_remote_mcp_server_is_masked(tap):
    server = {"type": "mcp", "server_label": "crm", "authorization": "crm-token-0123456789"}
    body = {"model": "mock", "input": "Hi", "tools": [server]}

    await tap.watch(body, items(message_item("Hello")), api="responses")

    assert "crm-token" not in repr(await tap.read())
    await tap.recorder.close()
