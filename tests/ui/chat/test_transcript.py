import pytest

from toolchat.core import events as ev
from toolchat.ui.chat.transcript import Transcript
from toolchat.ui.render.fold import MAX_UNFOLDED_CHARS


def draw(blocks):
    return [row.text.rstrip() for block in blocks for row in block.rows(100)]


@pytest.mark.parametrize(
    ("event", "line"),
    [
        (ev.TurnEnded("failed", "No."), "✗ No. Ctrl+R retries."),
        (ev.TurnEnded("limit", "Enough."), "! Enough. Ctrl+R goes on."),
        (ev.TurnEnded("cancelled", "Stopped."), "· Stopped."),
        (ev.Notice("No tools.", "warning", "/api text"), "! No tools. Ctrl+R runs /api text."),
        (ev.NoteAdded("It was undone."), "▸ Told the model: It was undone., 14 characters"),
    ],
)
def test_an_event_becomes_a_line(event, line):
    assert draw(Transcript([event]).conversation) == [line]


def test_calls_in_a_row_have_no_gap_between_them():
    started = [ev.CallStarted(1, 0, "a.one"), ev.CallStarted(2, 1, "a.two")]

    rows = draw(Transcript(started).conversation)

    assert rows == ["", "  ◌ a.one  streaming", "  ◌ a.two  streaming"]


def test_a_streamed_call_that_the_reply_does_not_have_is_marked_as_not_run():
    transcript = Transcript([ev.CallStarted(1, 0, "a.one"), ev.ReplyEnded(text="No.")])

    assert transcript.calls[0].state == "not_run"


def test_a_tool_that_the_provider_ran_has_a_card():
    transcript = Transcript([ev.ReplyEnded(hosted=[("web_search", "teapots")])])

    assert "    teapots" in draw(transcript.calls)


def test_the_last_answer_outlasts_a_reply_with_no_text():
    transcript = Transcript([ev.ReplyEnded(text="Yes."), ev.ReplyEnded()])

    assert transcript.last_answer == "Yes."


def test_reasoning_that_comes_after_unfolding_is_unfolded_too():
    transcript = Transcript()
    transcript.toggle_folds()

    transcript.apply(ev.ReasoningDelta("hm"))

    assert draw(transcript.conversation) == ["▾ Reasoning, 2 characters", "  hm"]


def test_long_reasoning_unfolds_to_its_end_only():
    transcript = Transcript([ev.ReasoningDelta("start " + "x " * MAX_UNFOLDED_CHARS)])

    transcript.conversation[0].click()

    assert draw(transcript.conversation)[1].startswith("  (The inspector has the start.) …x x")
