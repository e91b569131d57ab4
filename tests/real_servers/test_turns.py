"""Granite makes a call and answers from its result, through each API of each real server."""

import pytest

from tests.engine.support import notices
from tests.real_servers.parcels import ask_for_parcel
from toolchat.core import events as ev

pytestmark = [
    pytest.mark.real,
    pytest.mark.parametrize("no_stream", [False, True], ids=["streamed", "whole"]),
    pytest.mark.parametrize("api", ["chat", "responses", "messages"]),
]


def assert_called_and_answered(world, ended):
    assert ended == ev.TurnEnded("done")
    calls = [(call.tool, call.arguments) for call in world.events_of(ev.CallReady)]
    assert calls == [("parcels.track", {"number": 1042})]
    assert "Nairobi" in world.events_of(ev.ReplyEnded)[-1].text
    # A busy machine may be slow enough to be told so. Any other notice is a false alarm.
    assert [text for text in notices(world) if "still waiting" not in text] == []


async def test_a_call_and_an_answer_on_llama_server(world, llama_server, api, no_stream):
    ended = await ask_for_parcel(world, api=api, no_stream=no_stream, **llama_server.options)

    assert_called_and_answered(world, ended)


async def test_a_call_and_an_answer_on_ollama(world, ollama, api, no_stream):
    ended = await ask_for_parcel(world, api=api, no_stream=no_stream, **ollama.options)

    assert_called_and_answered(world, ended)
