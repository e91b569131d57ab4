from toolchat.core import events as ev
from toolchat.dialects.decoding.live_events import LiveEvents


def add_all(events):
    events.add_delta("reasoning", "a")
    events.add_delta("text", "b")
    events.add_delta("text", "c")
    events.add(ev.CallStarted(1, 0, "one"))
    events.add_delta("text", "d")
    events.add_delta(1, "e")
    events.add_delta(1, "f")
    events.add_delta(2, "g")
    return events.take()


def test_only_neighbours_of_one_channel_are_joined():
    events = LiveEvents()
    events.joins_deltas = True

    assert add_all(events) == [
        ev.ReasoningDelta("a"),
        ev.TextDelta("bc"),
        ev.CallStarted(1, 0, "one"),
        ev.TextDelta("d"),
        ev.ArgumentsDelta(1, "ef"),
        ev.ArgumentsDelta(2, "g"),
    ]


def test_by_default_each_fragment_is_an_event():
    deltas = [event.text for event in add_all(LiveEvents()) if isinstance(event, ev.DELTAS)]

    assert deltas == list("abcdefg")


def test_an_event_is_taken_once():
    events = LiveEvents()
    add_all(events)

    assert events.take() == []
