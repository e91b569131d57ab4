"""Putting the history of another program's request into a session."""

import pytest

from tests.dialects.foreign.samples import literal_call
from tests.dialects.helpers import IMAGE
from toolchat.core import events as ev
from toolchat.dialects.foreign.parsed import Message, Reply, Result
from toolchat.engine.quoting import quote_parts
from toolchat.sessions.info import SessionInfo
from toolchat.sessions.log import SessionLog
from toolchat.util.masking import Masker
from toolchat.util.text import to_json

KEY = "sk-of-the-program-0123456789"
HI = Message("user", "hi")


class Quoted:
    def __init__(self):
        self.events = []
        self.masker = Masker({"OPENAI_API_KEY": KEY})
        self.session = SessionLog(SessionInfo.new(""), self.masker, self.events.append, None)
        self.history = self.session.history

    def add(self, *parts):
        quote_parts(self.session, parts, self.masker)

    @property
    def kinds(self):
        return [event.kind for event in self.events]

    @property
    def results(self):
        return {number: ended.shown for number, ended in self.history.results.items()}


@pytest.fixture
def quoted():
    return Quoted()


def calling(*ids):
    return Reply(calls=[literal_call(each) for each in ids])


def test_a_whole_turn_is_opened_and_ended(quoted):
    quoted.add(HI, calling("a"), Result("a", "1"), Reply("Done."))

    assert quoted.kinds == [
        "turn_started",
        "reply_ended",
        "call_ended",
        "reply_ended",
        "turn_ended",
    ]
    assert quoted.events[1].is_quoted
    assert quoted.events[2] == ev.CallEnded(1, "done", "1", answered_by="program")


@pytest.mark.parametrize("last", [HI, Message("system", "Go on."), Result("lost", "1")])
def test_a_turn_is_left_open_for_the_reply(quoted, last):
    quoted.add(HI, Reply("Yes."), last)

    assert quoted.history.is_in_turn
    assert quoted.history.awaits_reply


def test_a_greeting_of_the_model_has_a_turn_of_its_own(quoted):
    quoted.add(Reply("Welcome."))

    assert quoted.kinds == ["turn_started", "reply_ended", "turn_ended"]


def test_calls_at_the_end_stay_open(quoted):
    quoted.add(HI, calling("a", "b"), Result("a", "1"))

    assert [call.id for call in quoted.history.open_calls.values()] == ["b"]


def test_a_later_request_ends_a_call_by_its_id(quoted):
    quoted.add(HI, calling("a", "b"))

    quoted.add(Result("b", "2", is_error=True), Result("a", "1"))

    assert quoted.results == {1: "1", 2: "2"}
    assert quoted.history.results[2].state == "failed"


def test_calls_with_one_id_are_answered_in_their_order(quoted):
    quoted.add(HI, calling("a", "a"), Result("a", "1"), Result("a", "2"))

    assert quoted.results == {1: "1", 2: "2"}


def test_a_result_with_no_id_answers_the_oldest_call(quoted):
    quoted.add(HI, calling("made_up"), Result("", "1"))

    assert quoted.results == {1: "1"}


@pytest.mark.parametrize("following", [HI, Reply("So.")])
def test_a_call_that_the_history_moves_on_from_is_not_shown_as_done(quoted, following):
    quoted.add(HI, calling("a"), following)

    assert quoted.history.results[1].state == "passed_on"


def test_a_message_between_two_results_loses_neither(quoted):
    quoted.add(HI, calling("a", "b"), Result("a", "1"), HI, Result("b", "2"))

    assert quoted.results == {1: "1", 2: "2"}


def test_a_result_with_no_call_is_shown_as_a_note(quoted):
    quoted.add(HI, Result("lost", "shipped"))

    [note] = [event for event in quoted.events if isinstance(event, ev.NoteAdded)]
    assert "lost" in note.text
    assert "shipped" in note.text


def test_a_picture_is_attached_to_its_message(quoted):
    quoted.add(Message("user", "Look.", [IMAGE]))

    assert quoted.events[0].media == [IMAGE]
    assert quoted.events[0].attachment == "image/png"
    assert quoted.events[1] == ev.TurnStarted("Look.")


def test_a_note_in_the_middle_of_a_turn_is_no_part_of_the_next(quoted):
    quoted.add(HI, Message("system", "Hurry."), Reply("Yes."), HI)

    assert quoted.history.turn_starts == [0, 3]


def test_a_key_is_masked_wherever_it_stands(quoted):
    media = [ev.Media(KEY, "", KEY)]
    call = literal_call(KEY, KEY, KEY, namespace=KEY)

    quoted.add(
        Message("system", KEY, media),
        Message("user", KEY, media),
        Reply(KEY, KEY, [call], [(KEY, KEY)]),
        Result(KEY, KEY, media),
        Result(KEY, KEY),
    )

    assert KEY not in to_json(quoted.events)
    assert quoted.history.results[1].state == "done"
