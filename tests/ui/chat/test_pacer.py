from types import SimpleNamespace

import pytest

from toolchat.core import events as ev
from toolchat.ui.chat import pacer as pacer_module
from toolchat.ui.chat.pacer import Pacer


@pytest.fixture
def read(monkeypatch):
    """Read chunks that come at a steady rate on a false clock, and return the pauses."""
    now = 0
    pauses = []

    async def sleep(seconds):
        pauses.append(seconds)

    monkeypatch.setattr(pacer_module, "time", SimpleNamespace(monotonic=lambda: now))
    monkeypatch.setattr(pacer_module, "asyncio", SimpleNamespace(sleep=sleep))

    async def read_all(event, seconds_apart, size=200):
        sent = [bytes([number]) * size for number in range(100)]

        async def arrive():
            nonlocal now
            for chunk in sent:
                now += seconds_apart
                yield chunk

        pacer = Pacer()
        received = []
        async for chunk in pacer.throttle(arrive()):
            received.append(chunk)
            pacer.observe(event)
        assert received == sent
        return pauses

    return read_all


@pytest.mark.parametrize("event", [ev.TextDelta("a"), ev.ReasoningDelta("a")])
async def test_a_trickle_of_prose_is_read_between_naps(read, event):
    assert min(await read(event, seconds_apart=0.01)) > 0


async def test_a_trickle_of_arguments_is_read_without_a_nap(read):
    assert set(await read(ev.ArgumentsDelta(1, "a"), seconds_apart=0.01)) == {0}


async def test_a_burst_makes_way_for_keys_without_a_nap(read):
    assert set(await read(ev.TextDelta("a"), seconds_apart=0.0001)) == {0}


async def test_a_burst_in_few_large_chunks_is_read_without_a_nap(read):
    assert set(await read(ev.TextDelta("a"), seconds_apart=0.01, size=60_000)) == {0}
