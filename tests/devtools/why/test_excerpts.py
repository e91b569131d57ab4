"""The bytes that are shown with a finding."""

import pytest

from tests.support.environment import KEY
from tests.tap.fake_flows import called, chat, result
from toolchat.devtools.why.excerpts import (
    MAX_LINE_CHARS,
    MAX_LINES,
    excerpt_at,
    excerpt_of_end,
    excerpt_of_lines,
)
from toolchat.devtools.why.requests import UnsentRequest, examine_request
from toolchat.dialects import DIALECTS
from toolchat.util.masking import Masker

MASKER = Masker({"X_API_KEY": KEY})


@pytest.mark.parametrize(
    "cut",
    [
        lambda text: excerpt_at({"a": text}, "/a", MASKER),
        lambda text: excerpt_of_lines(text, 1, MASKER),
        lambda text: excerpt_of_end(text, MASKER),
    ],
    ids=["pointer", "line", "end"],
)
def test_no_part_of_a_key_is_left_by_a_cut(cut):
    [line] = cut(KEY * MAX_LINE_CHARS).lines

    assert len(line) < 2 * MAX_LINE_CHARS
    assert "canary" not in line


def test_a_line_is_marked_among_its_neighbours_whatever_ends_them():
    excerpt = excerpt_of_lines("a\r\n\r\nb\rc\n\nd\ne\nf", 4, MASKER)

    assert (excerpt.lines, excerpt.marked) == (["a", "b", "c", "d", "e"], range(2, 3))


def test_a_pointer_to_what_is_missing_shows_what_should_hold_it():
    assert excerpt_at({"a/b": [{}]}, "/a~1b/0/name", MASKER).lines == ["{}"]


def test_a_long_value_is_cut():
    lines = excerpt_at({"a": list(range(100))}, "/a", MASKER).lines

    assert (len(lines), lines[-1]) == (MAX_LINES, "… 89 more lines")


def test_no_part_of_a_key_is_left_where_a_rule_has_cut_its_quotation():
    key = "sk-live-" + "Q7" * 40
    message = called(("get_order", {}))
    message["tool_calls"][0]["function"]["arguments"] = f'{{"token": "{key}", "cut'
    request = UnsentRequest(DIALECTS["chat"], chat("go", message, result("?")))

    [finding] = examine_request(request, Masker({"X_API_KEY": key})).findings

    assert finding.diagnosis.rule == "broken-arguments"
    assert key[:8] not in repr(finding)
