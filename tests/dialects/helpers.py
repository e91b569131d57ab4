"""Builds the streams, histories and requests that the tests of dialects need."""

import json
from itertools import pairwise

from hypothesis import strategies as st

from tests.support.server import sse
from toolchat.config.schema import Profile
from toolchat.core import events as ev
from toolchat.core.history import Round
from toolchat.core.tools import ToolSpec
from toolchat.dialects import DIALECTS, dialect_for
from toolchat.dialects.decoding.sse import LineBuffer
from toolchat.dialects.writing.request import Request
from toolchat.sdk.api import regex

JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3)
    ),
    max_leaves=6,
)
JSON_OBJECTS = st.dictionaries(st.text(max_size=5), JSON_VALUES, max_size=3)

HERE = "the server that the request goes to"
ELSEWHERE = "another server"

ONE_TEXT = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
ECHO = ToolSpec(name="lab.echo", description="Repeat a text.", parameters=ONE_TEXT)
COUNT = ToolSpec(name="lab.count", parameters={"type": "object", "properties": {}})
CODE = ToolSpec(
    name="lab.code",
    description="Check a code.",
    parameters={"type": "object", "properties": {"input": {"type": "string"}}},
    custom=True,
    grammar=regex("[A-Z]+"),
)

IMAGE = ev.Media("image/png", "ZG90")
DOCUMENT = ev.Media("application/pdf", "cGFnZQ==", "a.pdf")


def decode(stream, api="chat", cuts=()):
    """Decode bytes, or a list of events, that arrive in pieces which end at `cuts`."""
    data = stream if isinstance(stream, bytes) else sse(stream).encode()
    buffer = LineBuffer()
    decoder = DIALECTS[api].new_decoder(first_call=1)
    edges = [0, *sorted(cut % (len(data) + 1) for cut in cuts), len(data)]
    for start, end in pairwise(edges):
        decoder.feed(buffer.feed(data[start:end]))
    decoder.feed(buffer.flush())
    decoder.close()
    return decoder.reply()


def decode_body(body, api="chat"):
    """Decode the answer of a server that does not stream."""
    return decode(json.dumps(body, indent=2).encode(), api)


def make_call(**fields):
    defaults = {"number": 1, "id": "c0", "name": "lab__echo", "arguments": '{"text": "hi"}'}
    return ev.Call(**(defaults | fields))


def make_round(*calls, result="hi", media=(), validated=None, origin=ELSEWHERE, **reply_fields):
    """Make a round in which every call has the same result."""
    entry = Round(ev.ReplyEnded(calls=list(calls), origin=origin, **reply_fields))
    for call in calls:
        entry.results[call.number] = ev.CallEnded(call.number, "done", result, media=list(media))
        if validated is not None:
            entry.arguments[call.number] = validated
    return entry


def build_body(api, *entries, features=None, **request_fields):
    """Build a body for a profile that has `features`."""
    profile = Profile(api=api, model="m", **(features or {}))
    request = Request(profile=profile, origin=HERE, entries=entries, **request_fields)
    return dialect_for(profile).build_body(request)
