"""Bytes into lines, and lines into events."""

import pytest

from toolchat.dialects.decoding import sse
from toolchat.dialects.decoding.sse import DONE, EventParser, LineBuffer
from toolchat.dialects.errors import StreamError


def parse(text):
    parser = EventParser()
    return [*parser.feed(text), *parser.close()]


def test_a_line_is_held_until_it_is_whole():
    buffer = LineBuffer()

    pieces = [buffer.feed(b"one\nt\xc3"), buffer.feed(b"\xa9"), buffer.feed(b"\nlast")]

    assert pieces == ["one\n", "", "té\n"]
    assert buffer.flush() == "last"


def test_a_stream_past_its_limit_is_refused(monkeypatch):
    monkeypatch.setattr(sse, "MAX_STREAM_BYTES", 10)
    buffer = LineBuffer()
    buffer.feed(b"12345\n")

    with pytest.raises(StreamError, match="past the limit"):
        buffer.feed(b"12345\n")


def test_a_line_past_its_limit_is_refused(monkeypatch):
    monkeypatch.setattr(sse, "MAX_LINE_BYTES", 10)
    buffer = LineBuffer()
    buffer.feed(b"x" * 11)

    with pytest.raises(StreamError, match="a line"):
        buffer.feed(b"x")


@pytest.mark.parametrize(
    "text",
    [
        pytest.param('event: x\ndata: {"n": 1}\n\n', id="named"),
        pytest.param('data:{"n": 1}\r\r', id="carriage returns"),
        pytest.param('\ufeff: ping\nid: 1\ndata: {"n": 1}\n\n', id="other fields"),
        pytest.param('data: {"n":\ndata: 1}\n\n', id="two lines"),
        pytest.param('data: {"n": 1}', id="no last line break"),
        pytest.param('{\n  "n": 1\n}\n', id="not a stream"),
    ],
)
def test_an_event_is_read_however_it_is_framed(text):
    assert parse(text) == [{"n": 1}]


def test_events_need_no_blank_line_between_them():
    assert parse('data: {"n": 1}\ndata: [DONE]\n') == [{"n": 1}, DONE]


def test_a_line_separator_inside_json_does_not_end_the_line():
    assert parse('data: "a\u2028b"\r\n\r\n') == ["a\u2028b"]


def test_a_broken_event_is_quoted():
    with pytest.raises(StreamError, match="oops', which is not whole JSON"):
        parse("data: {oops\n\n")


def test_a_web_page_points_at_the_base_url():
    with pytest.raises(StreamError, match="Check the base URL"):
        parse("<html>\n")
