"""Granite makes a call and answers from its result, through each API of each real server."""

import pytest

from tests.real_servers.parcels import ask_for_parcel
from toolchat.core import events as ev

pytestmark = pytest.mark.real

APIS = ["chat", "responses"]


def assert_called_and_answered(world, ended):
    assert ended == ev.TurnEnded("done")
    calls = [(call.tool, call.arguments) for call in world.events_of(ev.CallReady)]
    assert calls == [("parcels.track", {"number": 1042})]
    assert "Tromsø" in world.events_of(ev.ReplyEnded)[-1].text
    assert world.events_of(ev.Notice) == []


@pytest.mark.parametrize("api", APIS)
async def test_a_call_and_an_answer_on_llama_server(world, llama_server, api):
    ended = await ask_for_parcel(world, api=api, **llama_server.options)

    assert_called_and_answered(world, ended)


@pytest.mark.parametrize("api", APIS)
async def test_a_call_and_an_answer_on_ollama(world, ollama, api):
    ended = await ask_for_parcel(world, api=api, **ollama.options)

    assert_called_and_answered(world, ended)
