"""Replies with one fault each. `at` is a text that only the line with the fault has."""

import json
from typing import NamedTuple

from tests.support.replies import (
    DONE,
    chat_call,
    chat_choices,
    frames,
    function_call,
    reply,
    response,
    response_events,
    whole,
)
from tests.support.server import block_events, delta, fragment, message_events, text_block, tool_use

OSLO = '{"city": "Oslo"}'
LIMA = '{"city": "Lima"}'
ITEM = function_call("weather", OSLO)
USE = tool_use("weather", OSLO)


class Broken(NamedTuple):
    api: str
    received: bytes
    rule: str
    at: str
    call: int | None = None
    stream: bool = True


def opening(index, arguments="", call_id="c0", name="weather"):
    return fragment(index, arguments, name, id=call_id, type="function")


def chat(*events, finish="tool_calls"):
    head = {"id": "r1", "object": "chat.completion.chunk", "created": 1, "model": "m"}
    events = [delta(role="assistant"), *events, delta(finish)]
    return frames(*(each if isinstance(each, bytes) else head | each for each in events), DONE)


def messages(*events, stop="tool_use"):
    return frames(*message_events(events, stop))


def responses(*output, without="", **replaced):
    """Stream items, less the events whose type ends so, and with others in place of `replaced`."""
    events = response_events(*output)
    events = [each for each in events if not (without and each["type"].endswith(without))]
    if "done" in replaced:
        done = next(each for each in events if each["type"] == "response.output_item.done")
        done["item"] = done["item"] | replaced["done"]
    if "final" in replaced:
        events[-1]["response"]["output"] = replaced["final"]
    return frames(*events)


def cut_before(received, words):
    return received[: received.rindex(b"\n\n", 0, received.index(words)) + 2]


def pretty(received):
    return json.dumps(json.loads(received), indent=2).encode()


def _sound(api):
    return reply(api, ("weather", OSLO))


def _input(index, text):
    piece = {"type": "input_json_delta", "partial_json": text}
    return {"type": "content_block_delta", "index": index, "delta": piece}


_START, *_, _STOP = block_events(0, USE)
_PAGE = b"\n<!doctype html>\n<title>Sign in</title>"
_OVERLOADED = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
_FAILED = {
    "type": "response.failed",
    "response": response(status="failed", error={"message": "Oh"}),
}

FAULTS = {
    "bad-json": Broken("chat", chat(opening(0), b"data: {'oops': 1}\n\n"), "bad-json", "oops"),
    "bad-json-in-a-body": Broken(
        "messages",
        b'{\n "type": "message",\n "content": [oops]\n}',
        "bad-json",
        "oops",
        None,
        False,
    ),
    "web-page": Broken("responses", _PAGE, "not-a-reply", "doctype"),
    "foreign-json": Broken("chat", b'{"status": "ok"}', "not-a-reply", "status"),
    "other-api": Broken("chat", _sound("messages"), "other-api", '{"type": "message_start'),
    "chat-cut": Broken("chat", cut_before(_sound("chat"), b"Oslo"), "cut-stream", 'y\\": \\"', 1),
    "cut-in-a-line": Broken(
        "chat", frames(opening(0)) + b'data: {"choices": [{"delt', "cut-stream", '[{"delt', 1
    ),
    "done-in-a-call": Broken("chat", frames(opening(0, '{"ci'), DONE), "cut-stream", "DONE", 1),
    "responses-cut": Broken(
        "responses", cut_before(_sound("responses"), b"Oslo"), "cut-stream", 'y\\": \\"', 1
    ),
    "messages-cut": Broken(
        "messages",
        cut_before(messages(_START, _input(0, '{"ci')), b"stop_r"),
        "cut-stream",
        "ci",
        1,
    ),
    "chat-error": Broken("chat", chat({"error": {"message": "Oh"}}), "error-event", "Oh"),
    "messages-error": Broken(
        "messages", messages(_START, _OVERLOADED), "error-event", "Overloaded"
    ),
    "responses-error": Broken("responses", frames(_FAILED), "error-event", "Oh"),
    "aborted": Broken("chat", chat(opening(0), finish="abort"), "broken-off", "abort"),
    "wrong-shape": Broken("chat", chat(delta(tool_calls=[7])), "bad-event", "[7]"),
    "chat-no-call": Broken("chat", chat(delta(content="Wait.")), "missing-call", '"tool_calls"'),
    "messages-no-call": Broken(
        "messages", messages(*block_events(0, text_block("Wait."))), "missing-call", "tool_use"
    ),
    "no-name": Broken("chat", chat(opening(0, OSLO, name="")), "nameless-call", "Oslo", 1),
    "no-name-in-a-body": Broken(
        "chat",
        pretty(chat_choices({"tool_calls": [chat_call("a", OSLO), chat_call("", LIMA, "c1")]})),
        "nameless-call",
        '"c1"',
        2,
        False,
    ),
    "stray-delta": Broken(
        "chat", chat(opening(0, '{"city"'), fragment(1, ': "Oslo"}')), "nameless-call", "Oslo", 2
    ),
    "two-objects": Broken(
        "chat", chat(opening(0, OSLO), fragment(0, LIMA)), "merged-calls", "Lima", 1
    ),
    "unopened-block": Broken("messages", messages(_input(0, OSLO)), "unopened-block", "Oslo"),
    "input-for-text": Broken(
        "messages",
        messages(*block_events(0, text_block("Hm.")), _START | {"index": 1}, _input(0, OSLO)),
        "unopened-block",
        "Oslo",
        1,
    ),
    "done-differs": Broken(
        "responses", responses(ITEM, done={"arguments": LIMA}), "arguments-differ", "Lima", 1
    ),
    "done-is-cut": Broken(
        "responses", responses(ITEM, done={"arguments": '{"oops'}), "arguments-differ", "oops", 1
    ),
    "item-incomplete": Broken(
        "responses",
        responses(ITEM | {"status": "incomplete"}),
        "cut-call",
        '{"type": "response.com',
        1,
    ),
}

# The decoder forgives each of these.
QUIRKS = {
    "no-index": Broken("chat", chat(opening(None, OSLO)), "call-index", "Oslo"),
    "index-from-1": Broken("chat", chat(opening(1, OSLO)), "call-index", "Oslo"),
    "all-at-index-0": Broken(
        "chat", chat(opening(0, OSLO), opening(0, LIMA, "c1")), "merged-calls", "Lima"
    ),
    "name-again": Broken(
        "chat", chat(opening(0), fragment(0, OSLO, "weather")), "repeated-field", "Oslo"
    ),
    "id-again": Broken(
        "chat", chat(opening(0), fragment(0, OSLO, id="c0")), "repeated-field", "Oslo"
    ),
    "placeholder": Broken(
        "chat", chat(opening(0, "{}"), fragment(0, OSLO)), "repeated-field", "Oslo"
    ),
    "shared-id": Broken("chat", chat(opening(0, OSLO), opening(1, LIMA)), "call-id", "Lima"),
    "no-id": Broken("chat", chat(opening(0, OSLO, call_id=None)), "call-id", "Oslo"),
    "object": Broken("chat", chat(opening(0, {"city": "Oslo"})), "arguments-type", "Oslo"),
    "body-for-a-stream": Broken(
        "chat", reply("chat", ("weather", OSLO), stream=False), "not-streamed", "Oslo"
    ),
    "no-blank-line": Broken("chat", chat(frames(opening(0, OSLO))[:-1]), "joined-events", "Oslo"),
    "message-in-a-stream": Broken(
        "chat",
        frames(json.loads(reply("chat", ("weather", OSLO), text=None, stream=False)), DONE),
        "unstreamed-call",
        "Oslo",
    ),
    "empty-output": Broken(
        "responses", responses(ITEM, final=[]), "missing-call", '{"type": "response.com'
    ),
    "no-completed": Broken(
        "responses",
        responses(ITEM, without="completed"),
        "missing-event",
        '{"type": "response.output_item.d',
    ),
    "no-added": Broken(
        "responses", responses(ITEM, without="added"), "unopened-block", '"{\\"cit"'
    ),
    "done-is-empty": Broken(
        "responses", responses(ITEM, done={"arguments": "{}"}), "arguments-differ", '"{}"', 1
    ),
    "lost-delta": Broken(
        "responses",
        responses(ITEM).replace(b'"delta": "{', b'"delta": "'),
        "arguments-differ",
        '{"type": "response.output_item.d',
        1,
    ),
    "only-at-the-end": Broken("responses", responses(final=[ITEM]), "unstreamed-call", "Oslo"),
    "responses-object": Broken(
        "responses",
        whole(response(ITEM | {"arguments": {"city": "Oslo"}})),
        "arguments-type",
        "Oslo",
        stream=False,
    ),
    "one-output-index": Broken(
        "responses",
        responses(ITEM, function_call("now", {}, "c1")).replace(b'index": 1', b'index": 0'),
        "merged-calls",
        '"now", "arguments": ""',
    ),
    "block-from-1": Broken("messages", messages(*block_events(1, USE)), "call-index", "weather"),
    "no-message-start": Broken(
        "messages",
        frames(*message_events(block_events(0, USE), "tool_use")[1:]),
        "missing-event",
        "weather",
    ),
    "no-event-names": Broken(
        "messages",
        b"".join(
            each
            for each in messages(*block_events(0, USE)).splitlines(True)
            if b"event:" not in each
        ),
        "unnamed-event",
        "weather",
    ),
    "input-as-a-string": Broken(
        "messages",
        reply("messages", ("weather", OSLO), stream=False),
        "arguments-type",
        "Oslo",
        stream=False,
    ),
}
