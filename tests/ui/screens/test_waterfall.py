import math
import shutil
from pathlib import Path

import pytest

from tests.ui.screens.stored import SHOP, call, request
from toolchat.core import events as ev
from toolchat.sessions.library import SessionLibrary
from toolchat.sessions.trace import Trace
from toolchat.ui.screens.waterfall import lay_out_waterfall

RELEASED_STORE = Path(__file__).parents[2] / "fixtures/release-0.1.0/sessions.sqlite3"
FIRST_REQUEST = [(0, ev.TurnStarted("go")), (0, request()), (1, ev.ReplyEnded(seconds=1))]


def lay_out(timed_events):
    steps = Trace([ev.Record(*each) for each in timed_events]).steps
    spans = lay_out_waterfall(steps)
    return [spans[id(step)] for step in steps if id(step) in spans]


def test_a_wait_for_approval_takes_no_room():
    assert lay_out(SHOP) == [(0, 2 / 8), (2 / 8, 1 / 8), (3 / 8, 3 / 8), (6 / 8, 2 / 8)]


@pytest.mark.parametrize(
    "later",
    [
        [(900, ev.TurnStarted(None)), (900, request()), (901, ev.ReplyEnded(seconds=1))],
        [
            (900, ev.CallTyped(call(1, "lab.echo", {}))),
            (900, ev.CallDecided(1, True, "default")),
            (901, ev.CallEnded(1, "done", "", seconds=1)),
        ],
    ],
    ids=["going on", "typed call"],
)
def test_a_pause_after_a_turn_takes_no_room(later):
    assert lay_out([*FIRST_REQUEST, (1, ev.TurnEnded("limit")), *later]) == [(0, 0.5), (0.5, 0.5)]


def test_calls_that_ran_together_overlap():
    events = [
        (0, request()),
        (1, ev.ReplyEnded(calls=[call(1, "a", {}), call(2, "b", {})], seconds=1)),
        (1, ev.CallDecided(1, True, "default")),
        (2, ev.CallDecided(2, True, "the user")),
        (3, ev.CallEnded(2, "done", "", seconds=1)),
        (4, ev.CallEnded(1, "done", "", seconds=3)),
    ]

    assert lay_out(events) == [(0, 0.25), (0.25, 0.75), (0.5, 0.25)]


def test_each_turn_has_a_scale_of_its_own():
    second = [(5, ev.TurnStarted("more")), (5, request()), (55, ev.ReplyEnded(seconds=50))]

    assert lay_out([*FIRST_REQUEST, *second]) == [(0, 1), (0, 1)]


async def test_the_sessions_of_the_last_release_fill_their_scale(environment):
    environment.folders.data.mkdir(parents=True, exist_ok=True)
    shutil.copy(RELEASED_STORE, environment.folders.data)
    library = SessionLibrary(environment)
    traces = [await library.read_trace(info.id) for info in await library.list_sessions()]
    await library.close()

    spans = [span for trace in traces for span in lay_out_waterfall(trace.steps).values()]

    assert min(span.start for span in spans) == 0
    assert max(span.start + span.length for span in spans) == pytest.approx(1)


@pytest.mark.parametrize("seconds", [math.inf, math.nan, -5])
def test_an_impossible_duration_in_an_imported_session_stays_on_the_scale(seconds):
    reply = ev.ReplyEnded(calls=[call(1, "a", {})], seconds=seconds)
    ended = ev.CallEnded(1, "done", "", seconds=seconds)

    spans = lay_out([(0, request()), (1, reply), (1, ended)])

    assert all(0 <= share <= 1 for span in spans for share in span)
