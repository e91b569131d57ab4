import pytest

from toolchat.core import events as ev
from toolchat.core.entries import SHORTENED_RESULT_CHARS
from toolchat.core.history import History, Round, UserMessage
from toolchat.core.trims import Trim

ASKED = ev.TurnStarted("go")


def history_of(*events):
    history = History()
    for event in events:
        history.apply(event)
    return history


def call(number):
    return ev.Call(number=number, id="same", name="fs__read", arguments="{}")


def reply(*numbers, **more):
    return ev.ReplyEnded(calls=[call(number) for number in numbers], **more)


def result(number, shown="ok", **more):
    return ev.CallEnded(number, "done", shown, **more)


def test_messages_and_notes_are_the_users():
    history = history_of(ev.NoteAdded("note"), ASKED)

    assert history.entries == [UserMessage("note"), UserMessage("go")]


@pytest.mark.parametrize(
    "event",
    [
        ev.TurnStarted(None),
        ev.Notice("for the user"),
        reply(text=" \n"),
        reply(1, text="half", ending="failed"),
        reply(1, ending="cancelled"),
    ],
    ids=["retry", "notice", "blank", "failed", "cancelled with no text"],
)
def test_what_the_model_should_not_read_leaves_no_entry(event):
    assert history_of(event).entries == []


def test_a_cancelled_reply_keeps_only_its_text():
    history = history_of(reply(1, text="half", opaque={"items": []}, ending="cancelled"))

    assert history.entries == [Round(reply(text="half", ending="cancelled"))]


def test_results_are_paired_with_their_calls_by_number():
    history = history_of(reply(1, 2), result(2, "second"), result(1, "first"))

    assert history.entries[0].results == {1: result(1, "first"), 2: result(2, "second")}


def test_a_round_has_the_validated_arguments():
    history = history_of(reply(1), ev.CallReady(1, "fs.read", "read", {"path": "a"}))

    assert history.entries[0].arguments == {1: {"path": "a"}}


def test_the_model_never_sees_a_call_that_the_user_typed():
    ready = ev.CallReady(1, "fs.read", "read", {})

    history = history_of(ev.CallTyped(call(1)), ready, result(1, whole="cut"))

    assert history.entries == []
    assert list(history.results) == [1]


@pytest.mark.parametrize(
    "event",
    [ev.CallStarted(4, 0, "a"), ev.CallTyped(call(4)), reply(3, 4), reply(4, ending="failed")],
)
def test_a_calls_number_is_never_used_again(event):
    assert history_of(event, ev.CallStarted(1, 0, "a")).next_call_number == 5


@pytest.mark.parametrize(
    ("events", "awaits_reply"),
    [
        ([], False),
        ([ASKED], True),
        ([ASKED, reply(text="Done.")], False),
        ([ASKED, reply(1), result(1)], True),
        ([ASKED, reply(text="So", paused=True)], True),
        ([ASKED, reply(text="half", ending="failed")], True),
    ],
)
def test_whose_turn_it_is(events, awaits_reply):
    assert history_of(*events).awaits_reply == awaits_reply


def test_loaded_tools_add_up():
    assert history_of(ev.ToolsLoaded(["a"]), ev.ToolsLoaded(["b"])).loaded_tools == ["a", "b"]


def test_dropped_entries_are_not_sent():
    history = history_of(ev.TurnStarted("first"), ASKED)

    assert history.entries_for_model(Trim(first_kept=1)) == [UserMessage("go")]


@pytest.fixture
def shortened():
    """This history has a long message and two long results, of which the first is shortened."""
    long = "x" * 1000
    return history_of(
        ev.TurnStarted(long),
        reply(1),
        result(1, long, media=[ev.Media("image/png", "")]),
        reply(2),
        result(2, long),
    )


def test_a_shortened_result_is_small_and_says_how_to_read_the_rest(shortened):
    sent = shortened.entries_for_model(Trim(first_whole=2))[1].results[1]

    assert len(sent.shown) <= SHORTENED_RESULT_CHARS
    assert "result_read(call=1, offset=" in sent.shown
    assert sent.media == []


def test_messages_and_later_results_are_not_shortened(shortened):
    message, _, later_round = shortened.entries_for_model(Trim(first_whole=2))

    assert len(message.text) == 1000
    assert len(later_round.results[2].shown) == 1000


def test_shortening_leaves_the_record_whole(shortened):
    shortened.entries_for_model(Trim(first_whole=2))

    assert len(shortened.entries[1].results[1].shown) == 1000
