"""Writing an event as JSON."""

import pytest

from toolchat.core import events as ev
from toolchat.sessions import codec
from toolchat.util.text import to_json

LINES = 'data: {"text": "é\u202e😀\\n"}\n\n' * 50


@pytest.mark.parametrize("chunks", [[(0.5, LINES)], [(0.5, ""), (1.0, LINES), (2.0, "no end")]])
def test_a_large_stream_is_written_in_steps_and_comes_out_the_same(monkeypatch, chunks):
    steps = []
    monkeypatch.setattr(codec, "_MAX_CHARS_AT_ONCE", 100)
    monkeypatch.setattr(codec, "to_json", lambda value: steps.append(value) or to_json(value))
    stream = ev.StreamReceived(chunks)

    assert codec.encode_event(stream) == to_json(stream)
    assert max(len(str(step)) for step in steps) < 200
