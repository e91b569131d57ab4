"""Replies that real servers sent decode to what is in them, wherever the network cuts them."""

import json
import random
from pathlib import Path

import pytest

from tests.dialects.helpers import decode
from toolchat.core import events as ev

RECORDED = Path(__file__).parent.parent / "fixtures" / "recorded"
APIS = ["chat", "responses", "messages"]

# The model was asked about Tromsø. The misspelling is its own.
CALLS = [("weather.current", {"city": "Tromsö"}), ("weather.current", {"city": "Lima"})]
ANSWERS = {
    "llamacpp": "The weather in Tromsø is -3 °C, and in Lima it's 17 °C.",
    "ollama": "The weather in Tromsø is -3°C and in Lima it's 17°C.",
}
INPUT_AND_OUTPUT_TOKENS = {
    ("llamacpp", "calls"): (201, 49),
    ("llamacpp", "answer"): (282, 23),
    ("ollama", "calls"): (185, 49),
    ("ollama", "answer"): (268, 20),
}


@pytest.fixture(params=["llamacpp", "ollama"])
def source(request):
    return request.param


@pytest.fixture(params=APIS)
def api(request):
    return request.param


@pytest.fixture(params=["sse", "json"])
def read_recording(request, source, api):
    return lambda step: (RECORDED / source / f"{api}-{step}.{request.param}").read_bytes()


def test_both_calls_are_read_with_the_servers_ids(read_recording, api):
    recording = read_recording("calls")

    reply = decode(recording, api)

    assert [(call.tool, json.loads(call.arguments)) for call in reply.calls] == CALLS
    assert [call.id for call in reply.calls if f'id":"{call.id}"'.encode() not in recording] == []
    assert reply.text == ""


def test_the_answer_is_read(read_recording, source, api):
    reply = decode(read_recording("answer"), api)

    assert reply.text == ANSWERS[source]
    assert reply.calls == []


@pytest.mark.parametrize("step", ["calls", "answer"])
def test_a_reply_is_complete_and_has_its_token_counts(read_recording, source, api, step):
    reply = decode(read_recording(step), api)

    assert (reply.ending, reply.problem) == ("complete", "")
    assert (reply.usage.input, reply.usage.output) == INPUT_AND_OUTPUT_TOKENS[source, step]


def test_llama_servers_cached_tokens_are_a_part_of_the_input(api):
    recording = (RECORDED / "llamacpp" / f"{api}-answer.sse").read_bytes()

    assert decode(recording, api).usage == ev.Usage(input=282, output=23, cached=221)


@pytest.mark.parametrize("step", ["calls", "answer"])
def test_chunking_changes_nothing(read_recording, api, step):
    recording = read_recording(step)
    every_byte = range(len(recording))
    chance = random.Random(0)
    chunkings = [every_byte, *(chance.sample(every_byte, count) for count in range(1, 20))]
    in_one_piece = decode(recording, api)

    for cuts in chunkings:
        assert decode(recording, api, cuts) == in_one_piece
