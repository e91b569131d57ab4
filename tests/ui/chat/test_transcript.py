import pytest

from toolchat.core import events as ev
from toolchat.ui.chat.transcript import Transcript


def draw(blocks):
    return [row.text.rstrip() for block in blocks for row in block.rows(100)]


@pytest.mark.parametrize(
    ("event", "line"),
    [
        (ev.TurnEnded("failed", "No."), "✗ No. Ctrl+R retries."),
        (ev.TurnEnded("limit", "Enough."), "! Enough. Ctrl+R goes on. /limits raises it."),
        (ev.TurnEnded("cancelled", "Stopped."), "· Stopped."),
        (ev.TurnEnded("done", "A miss.", is_check=True), "· A miss."),
        (ev.Notice("No tools.", "warning", "/api text"), "! No tools. Ctrl+R runs /api text."),
        (ev.NoteAdded("It was undone."), "▸ Told the model: It was undone, 14 characters"),
    ],
)
def test_an_event_becomes_a_line(event, line):
    assert draw(Transcript([event]).conversation) == [line]


def test_a_turn_that_fails_after_an_offer_names_one_use_of_the_key():
    failure = ev.TurnEnded("failed", "No.")
    offer = ev.Notice("No tools.", "warning", "/api text")

    rows = draw(Transcript([offer, failure, ev.TurnStarted(None), failure]).conversation)

    assert [row for row in rows if "No." in row] == ["✗ No.", "✗ No. Ctrl+R retries."]


def test_an_attached_picture_is_named_under_its_message():
    note = ev.NoteAdded("The user attached a.png:", [ev.Media("image/png", "", "a.png")], "a.png")

    rows = draw(Transcript([note, ev.TurnStarted("look")]).conversation)

    assert rows == ["› look", "· Attached a.png"]


def test_the_last_answer_outlasts_a_reply_with_no_text():
    transcript = Transcript([ev.ReplyEnded(text="Yes."), ev.ReplyEnded()])

    assert transcript.last_answer == "Yes."


def test_reasoning_that_comes_after_unfolding_is_unfolded_too():
    transcript = Transcript()
    transcript.set_folds_open(True)

    transcript.apply(ev.ReasoningDelta("hm"))

    assert draw(transcript.conversation) == ["▾ Reasoning, 2 characters", "  hm"]


def test_a_long_message_is_folded_until_it_is_clicked():
    transcript = Transcript([ev.TurnStarted("\n".join(f"line {n}" for n in range(200)))])
    *_, label, last_line = draw(transcript.conversation)
    assert label.startswith("  ▸ 194 more lines")
    assert last_line == "  line 199"

    transcript.conversation[0].click()

    assert "  line 100" in draw(transcript.conversation)


def test_a_failure_names_the_key_for_why_only_if_a_request_was_sent():
    failure = ev.TurnEnded("failed", "No.")
    sent = ev.RequestSent(url="", api="chat", model="m", first_call=1, body=[])

    rows = draw(Transcript([sent, failure, ev.TurnStarted(None), failure]).conversation)

    assert rows == ["✗ No. Ctrl+R retries. F12 says why.", "", "✗ No. Ctrl+R retries."]
