"""Traces, exports and recovery of sessions whose calls toolchat did not run."""

from dataclasses import replace

import pytest

from tests.sessions.scripts import WORKSPACE, ignore, make_call, of_type, store_events, store_turn
from tests.support.server import asking, sse
from toolchat.core import events as ev
from toolchat.sessions.codec import DamageNotice
from toolchat.sessions.export import render_session
from toolchat.sessions.info import SessionInfo
from toolchat.sessions.recovery import NO_RESULT_SEEN
from toolchat.sessions.repair import repair
from toolchat.sessions.setups import find_setup_changes
from toolchat.sessions.trace import Trace

OWN_REQUEST = ev.RequestSent(url="", api="chat", model="mock", first_call=1, body=["{}"])
TAPPED = [
    ev.TurnStarted("go"),
    replace(OWN_REQUEST, sender="program"),
    ev.ReplyEnded(calls=[make_call(1)]),
    ev.CallDecided(1, approved=True, by="the user"),
    ev.CallPassedOn(1),
    ev.CallEnded(1, "done", "shipped", answered_by="program"),
]
QUOTED = [
    ev.ReplyEnded(text="Looking.", calls=[make_call(2)], is_quoted=True),
    ev.CallEnded(2, "done", "lost", answered_by="program"),
]


def record(events):
    return [ev.Record(0, event) for event in events]


@pytest.mark.parametrize(
    ("count", "summary"),
    [
        (4, "waiting · approved by the user"),
        (5, "passed on · approved by the user"),
        (6, "passed on · result from the program · approved by the user"),
    ],
)
def test_a_tapped_call_is_never_said_to_run(count, summary):
    assert Trace(record(TAPPED[:count])).find_call(1).summary == summary


def test_a_request_says_who_sent_it():
    assert "sent by the program" in Trace(record(TAPPED)).requests[0].summary


def test_a_quoted_reply_is_not_taken_for_that_of_the_last_request():
    trace = Trace(record(TAPPED + QUOTED))

    assert trace.requests[0].reply == TAPPED[2]
    assert trace.find_call(2).ended.shown == "lost"


def test_a_search_leads_to_the_words_of_a_quoted_reply():
    trace = Trace(record(TAPPED + QUOTED))

    assert [trace.steps[index].text for index in trace.find_text("looking")] == ["Looking."]


def test_damage_before_a_quoted_reply_invents_no_request():
    repaired = repair(record([ev.TurnStarted("go"), DamageNotice("damaged"), *QUOTED]))

    assert Trace(repaired).requests == []


@pytest.mark.parametrize("export_format", ["text", "markdown", "html"])
@pytest.mark.parametrize(("answerer", "words"), [("stub", "by a stub"), ("user", "by hand")])
def test_an_export_says_that_a_result_was_made_up(export_format, answerer, words):
    events = [OWN_REQUEST, TAPPED[2], ev.CallEnded(1, "done", "sent", answered_by=answerer)]

    page = render_session(SessionInfo.new("/shop"), record(events), export_format)

    assert f"result made up {words}" in page


async def test_after_a_kill_a_call_that_was_passed_on_stays_so(library):
    info = await store_events(library, *TAPPED[:5])

    _, past = await library.open_log(info.id, ignore)

    assert of_type(past, ev.CallEnded) == [ev.CallEnded(1, "passed_on", NO_RESULT_SEEN)]
    assert past[-1] == ev.TurnEnded("done")


def test_a_change_is_found_in_a_field_that_follows_the_history():
    def send(system):
        body = ['{"messages":[', '{"role":"user","content":"go"}', "]", f',"system":"{system}"}}']
        return replace(OWN_REQUEST, api="messages", body=body, sender="program")

    changes = find_setup_changes(Trace(record([send("Be brief."), send("Be kind.")])))

    assert changes[2].system_prompt == "Be kind."


@pytest.mark.planted_fault  # The request offers no tool, and the model calls one.
async def test_continue_passes_over_a_tapped_session(library):
    chat = await store_turn(library)
    await store_events(library, *TAPPED)

    assert (await library.find_latest(WORKSPACE)).id == chat.id


def test_a_replay_keeps_a_programs_own_names():
    stream = ev.StreamReceived([(0.1, sse(asking(("a__b", {}))))])

    (request,) = Trace(record([TAPPED[1], stream])).requests

    assert request.decode_deltas()[0][1].name == "a__b"


@pytest.mark.parametrize("export_format", ["text", "markdown", "html"])
def test_an_export_of_an_edited_call_has_what_the_model_wrote(export_format):
    reply = ev.ReplyEnded(calls=[replace(make_call(1), arguments='{"amount": 5077}')])
    edit = ev.CallDecided(1, approved=True, by="the user", edited={"amount": 6088})

    page = render_session(SessionInfo.new("/shop"), record([TAPPED[1], reply, edit]), export_format)

    assert "6088" in page
    assert "5077" in page


def test_a_quoted_call_with_no_result_is_not_said_to_be_passed_on():
    trace = Trace(record([QUOTED[0], ev.CallEnded(2, "passed_on", "", answered_by="program")]))

    assert trace.find_call(2).summary == "no result in the request"
