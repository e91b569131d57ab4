import pytest

from tests.sessions.scripts import send_request
from tests.support.server import answer, asking, sse
from toolchat.core import events as ev
from toolchat.dialects import DIALECTS
from toolchat.sessions.replay import MAX_IDLE_SECONDS, timed_events


async def test_replay_gives_the_events_that_were_live(library, log, published):
    log.emit(ev.TurnStarted("go"))
    for stream in (asking(("lab.echo", {"text": "Straße в 東京"})), answer("It is an address.")):
        decoder = DIALECTS["chat"].new_decoder(log.history.next_call_number)
        send_request(log)
        for event in decoder.feed(sse(stream)) + decoder.close():
            log.emit(event)
        log.emit(ev.StreamReceived([(0.1, sse(stream))]))
        log.emit(decoder.reply())
    live = [event for event in published if not isinstance(event, ev.StreamReceived)]

    replayed = await library.read_replay(log.id)

    assert [timed.event for timed in replayed] == live


def test_deltas_keep_their_recorded_pace():
    first, second, _ = answer("ab", size=1)
    records = [
        ev.Record(10, ev.RequestSent(url="", api="chat", model="", first_call=1, body=[])),
        ev.Record(14, ev.StreamReceived([(1, sse([first])), (3, sse([second]))])),
        ev.Record(17, ev.ReplyEnded(text="ab")),
    ]

    assert [timed.wait for timed in timed_events(records)] == [0, 1, 2, 4]


@pytest.mark.parametrize(
    ("event", "wait"),
    [(ev.TurnStarted("later"), MAX_IDLE_SECONDS), (ev.CallEnded(1, "done", "slow"), 60)],
)
def test_only_the_users_pauses_are_shortened(event, wait):
    records = [ev.Record(0, ev.Notice("start")), ev.Record(60, event)]

    assert timed_events(records)[-1].wait == wait


def test_an_empty_session_replays_nothing():
    assert timed_events([]) == []
