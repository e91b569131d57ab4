import json

import pytest

from tests.ui.render.drawing import draw
from toolchat.core.events import CallEnded
from toolchat.ui.render.card import CallCard


def make_card(**attributes):
    card = CallCard("fs.read", 0)
    vars(card).update(attributes)
    return card


def draw_body(**attributes):
    _heading, *body, _gap = draw([make_card(**attributes)], 50)
    return [row.removeprefix("    ") for row in body]


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("", []),
        ('{"a": "\\u4eac', ['a  "京▌']),
        ('({"a": 1, "bb": "x', ["a   1", 'bb  "x▌']),
        ('{"a": "x"}', ['a  "x"']),
        ("free text", ['"free text▌']),
        ('{"a": "1\\n2\\n3\\n4', ["a  4 lines, 7 characters", "│ 2", "│ 3", "│ 4▌"]),
    ],
)
def test_streaming_arguments_are_shown_as_decoded_values(text, rows):
    assert draw_body(fragments=list(text)) == rows


def test_a_finished_long_value_shows_its_start():
    rows = draw_body(state="waiting", arguments={"a": "1\n2\n3\n4\n"})
    assert rows == ["a  4 lines, 8 characters", "│ 1", "│ 2", "│ 3"]


@pytest.mark.parametrize(("state", "first_row"), [("streaming", "c  1"), ("waiting", "a  1")])
def test_of_many_arguments_only_some_are_shown(state, first_row):
    text = json.dumps(dict.fromkeys("abcdefghij", 1))
    assert draw_body(state=state, fragments=[text])[:2] == ["2 more arguments", first_row]


@pytest.mark.parametrize(
    ("ended", "rows"),
    [
        (CallEnded(0, "done", "a\nb"), ["→ a", "  b"]),
        (CallEnded(0, "done", "a\nb\nc\nd"), ["→ a", "  b", "  c", "  7 characters"]),
        (CallEnded(0, "done", "a", "abc"), ["→ abc", "  3 characters; the model saw 1"]),
        (CallEnded(0, "failed", "[error] no", debug="trace"), ["no", "┆ trace"]),
        (CallEnded(0, "done", "\x1b"), ["→ ␛"]),
        (CallEnded(0, "failed", "\x1b"), ["␛"]),
    ],
)
def test_how_a_result_is_shown(ended, rows):
    assert draw_body(state=ended.state, ended=ended, progress="stale") == rows


def test_a_running_call_shows_its_notes_and_the_end_of_its_progress():
    rows = draw_body(state="running", notes=["edited"], progress="\n".join("abcdefg"))
    assert rows == ["edited", "┆ b", "┆ c", "┆ d", "┆ e", "┆ f", "┆ g"]


@pytest.mark.parametrize(
    ("state", "width", "heading"),
    [
        ("done", 30, "✓ [0] fs.read      read  1.5 s"),
        ("failed", 34, "✗ [0] fs.read   read  failed 1.5 s"),
        ("failed", 28, "✗ [0] fs.read   failed 1.5 s"),
    ],
)
def test_the_heading_has_the_effect_if_there_is_room(state, width, heading):
    card = make_card(state=state, effect="read", ended=CallEnded(0, state, "x", seconds=1.5))
    assert draw([card], width)[0] == heading


def test_the_summary_changes_with_its_card():
    card = make_card()
    assert draw([card.summary]) == ["  ◌ fs.read  streaming"]
    card.state = "done"
    card.invalidate()
    assert draw([card.summary]) == ["  ✓ fs.read"]
