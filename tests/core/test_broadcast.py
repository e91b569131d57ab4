from toolchat.core.broadcast import Broadcaster
from toolchat.core.events import Notice

EVENT = Notice("hello")


def test_every_subscriber_gets_the_event():
    broadcaster = Broadcaster()
    first = []
    second = []
    broadcaster.subscribe(first.append)
    broadcaster.subscribe(second.append)

    broadcaster.publish(EVENT)

    assert first == second == [EVENT]


def test_a_subscriber_that_has_left_gets_nothing():
    broadcaster = Broadcaster()
    received = []
    unsubscribe = broadcaster.subscribe(received.append)

    unsubscribe()
    broadcaster.publish(EVENT)

    assert received == []


def test_leaving_during_an_event_does_not_rob_the_next_subscriber():
    broadcaster = Broadcaster()
    received = []
    unsubscribe = broadcaster.subscribe(lambda event: unsubscribe())
    broadcaster.subscribe(received.append)

    broadcaster.publish(EVENT)

    assert received == [EVENT]
