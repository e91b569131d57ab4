"""A session whose writer was killed opens, with all that was left open closed."""

import pytest

from tests.sessions.scripts import (
    ignore,
    make_call,
    of_type,
    read_events,
    send_request,
    store_events,
    stored_kinds,
)
from tests.support.server import answer, asking, sse
from toolchat.core import events as ev
from toolchat.sessions.recovery import INTERRUPTED, NOT_STARTED, OUTCOME_UNKNOWN

REQUEST = ev.RequestSent(url="", api="chat", model="mock", first_call=1, body=["{}"])
TURN = [
    ev.TurnStarted("go"),
    REQUEST,
    ev.ReplyEnded(calls=[make_call(1), make_call(2)]),
    ev.CallRunning(1, "irreversible", "first"),
    ev.CallEnded(1, "done", "one"),
    ev.CallRunning(2, "irreversible", "second"),
    ev.CallEnded(2, "done", "two"),
    REQUEST,
    ev.ReplyEnded(text="Done."),
]


@pytest.mark.parametrize(
    ("saved_count", "results"),
    [
        (1, []),
        (2, []),
        (3, [NOT_STARTED, NOT_STARTED]),
        (4, [OUTCOME_UNKNOWN, NOT_STARTED]),
        (5, ["one", NOT_STARTED]),
        (6, ["one", OUTCOME_UNKNOWN]),
        (7, ["one", "two"]),
        (8, ["one", "two"]),
        (9, ["one", "two"]),
    ],
)
async def test_a_kill_after_any_event_leaves_each_call_one_result(library, saved_count, results):
    info = await store_events(library, *TURN[:saved_count])

    log, past = await library.open_log(info.id, ignore)

    assert past[:saved_count] == TURN[:saved_count]
    assert [ended.shown for ended in of_type(past, ev.CallEnded)] == results
    assert [ended.shown for ended in log.history.results.values()] == results
    assert past[-1] == INTERRUPTED


async def test_the_closing_events_are_stored_once_and_not_published(library, published):
    info = await store_events(library, ev.TurnStarted("go"))

    for _ in range(2):
        log, _ = await library.open_log(info.id, published.append)
        await log.close()

    assert stored_kinds(library) == ["turn_started", "turn_ended"]
    assert published == []


async def test_half_a_reply_is_recovered_from_its_own_stream(library):
    info = await store_events(
        library,
        REQUEST,
        ev.StreamReceived([(0.1, sse(answer("An earlier reply")))]),
        ev.ReplyEnded(text="An earlier reply"),
        REQUEST,
        ev.StreamReceived([(0.1, sse(answer("Half an answer", size=4)[:2]))]),
    )

    _, past = await library.open_log(info.id, ignore)

    assert past[-1].text == "Half an "
    assert past[-1].ending == "cancelled"


async def test_a_call_in_half_a_reply_is_closed_as_not_started(library):
    stream = ev.StreamReceived([(0.1, sse(asking(("lab.send", {"to": "ada"}))[:-1]))])
    info = await store_events(library, REQUEST, stream)

    _, past = await library.open_log(info.id, ignore)

    assert past[-1] == ev.CallEnded(1, "cancelled", NOT_STARTED)


async def test_a_typed_call_is_closed_without_ending_a_turn(library):
    info = await store_events(library, ev.CallTyped(make_call(1)), ev.CallRunning(1, "write", ""))

    _, past = await library.open_log(info.id, ignore)

    assert past[2:] == [ev.CallEnded(1, "unknown", OUTCOME_UNKNOWN)]


async def test_a_request_in_an_unknown_api_is_still_closed(library, log):
    send_request(log, api="unheard-of")
    await log.close()

    _, past = await library.open_log(log.id, ignore)

    assert past[-1].ending == "cancelled"


async def test_reading_shows_a_session_closed_and_writes_nothing(library):
    info = await store_events(library, ev.TurnStarted("go"))

    assert await read_events(library, info.id) == [ev.TurnStarted("go"), INTERRUPTED]
    assert stored_kinds(library) == ["turn_started"]


async def test_a_turn_that_is_still_running_is_not_shown_as_interrupted(other_library, log):
    log.emit(ev.TurnStarted("go"))
    await log.flush()

    assert await read_events(other_library, log.id) == [ev.TurnStarted("go")]
