import threading
import time
from types import SimpleNamespace

import pytest

from tests.support.server import answer
from toolchat.core.errors import ToolchatError
from toolchat.providers.silence import SilenceWatch
from toolchat.providers.transport import RequestSettings

KEEP_ALIVES = [b": PROCESSING\n\n", b"\n ", b'event: ping\ndata: {"type": "ping"}\n\n']


@pytest.fixture
def release():
    """The server stays silent while it waits for this."""
    event = threading.Event()
    yield event
    event.set()


def answer_after(event):
    def reply(request):
        event.wait(30)
        return answer("late")

    return reply


@pytest.fixture
def wakes_at_notice(client, release, monkeypatch):
    """The first notice that starts with the given words ends the server's silence."""
    monkeypatch.setattr("toolchat.providers.silence.NOTICE_SECONDS", 0.05)

    def listen(words):
        told = []

        def note(text):
            if text.startswith(words):
                told.append(text)
                release.set()

        client.notices = SimpleNamespace(append=note)
        return told

    return listen


async def test_a_slow_server_gets_a_notice_and_may_finish(client, server, release, wakes_at_notice):
    client.settings = RequestSettings(profile_name="my box", timeout=90)
    server.play(answer_after(release))
    told = wakes_at_notice("No reply from")

    assert "late" in await client.send(server.url)
    assert len(told) == 1
    assert "gives up after 90 s" in told[0]
    assert 'set timeout under [profiles."my box"]' in told[0]


async def test_a_stall_within_the_reply_gets_a_notice(client, server, release, wakes_at_notice):
    server.play([*answer("early"), lambda: release.wait(30)])
    told = wakes_at_notice("No more of the reply")

    await client.send(server.url)

    assert len(told) == 1


async def test_keep_alives_do_not_hold_the_notice_off(client, server, release, wakes_at_notice):
    def keep_alive(request):
        while not release.wait(0.005):
            yield KEEP_ALIVES[0]

    client.settings = RequestSettings(timeout=10)
    server.play(keep_alive)
    told = wakes_at_notice("No reply from")

    await client.send(server.url)

    assert len(told) == 1


@pytest.mark.parametrize("has_begun", [False, True])
async def test_silence_past_the_timeout_ends_the_request_for_good(
    client, server, release, has_begun
):
    client.settings = RequestSettings(timeout=0.5)
    stalled = [*answer("early"), lambda: release.wait(30)]
    server.play(stalled if has_begun else answer_after(release))

    told = await client.fail(server.url)

    assert "sent nothing for 0.5 s" in told
    assert "raise timeout under [profiles.generic]" in told
    assert client.notices == []


async def test_a_timeout_may_be_endless(client, server):
    client.settings = RequestSettings(timeout=float("inf"))
    server.play(answer("ok"))

    assert "ok" in await client.send(server.url)


async def count_chunks(monkeypatch, chunks, *, gap, reading=0):
    """Follow chunks that come `gap` seconds apart on a made-up clock, with a timeout of 10 s."""
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr("toolchat.providers.silence.time", clock)

    async def arrive():
        for chunk in chunks:
            clock.now += gap
            yield chunk

    count = 0
    async for _ in SilenceWatch("box", RequestSettings(timeout=10), print, set()).follow(arrive()):
        clock.now += reading
        count += 1
    return count


@pytest.mark.parametrize("keep_alive", KEEP_ALIVES)
async def test_keep_alives_alone_do_not_last_for_ever(monkeypatch, keep_alive):
    with pytest.raises(ToolchatError, match="only keep-alives for 30 s"):
        await count_chunks(monkeypatch, [keep_alive] * 4, gap=9)


async def test_a_slow_reply_may_take_any_time(monkeypatch):
    chunks = [*KEEP_ALIVES, b": note\ndata: {}\n\n"] * 5

    assert await count_chunks(monkeypatch, chunks, gap=9) == 20


async def test_a_busy_reader_is_not_a_silent_server(monkeypatch):
    assert await count_chunks(monkeypatch, KEEP_ALIVES, gap=1, reading=100) == 3


async def test_a_server_that_is_always_slow_gets_its_notice_once(client, server, monkeypatch):
    monkeypatch.setattr("toolchat.providers.silence.NOTICE_SECONDS", 0.01)
    server.fallback = [lambda: time.sleep(0.2), *answer("ok")]

    async with client.connect(server.url) as transport:
        for _ in range(2):
            async with transport.stream("/chat/completions", b"{}", {}) as chunks:
                await anext(chunks)

    assert len([text for text in client.notices if text.startswith("No reply")]) == 1
