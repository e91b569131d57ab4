"""Hands each event to any number of subscribers."""

from collections.abc import Callable

from toolchat.core.events import Event

# A subscriber is called on the event loop, in the order of the events. It must return quickly.
Subscriber = Callable[[Event], None]
Unsubscribe = Callable[[], None]


class Broadcaster:
    def __init__(self) -> None:
        # The tuple is replaced and never changed, so a subscriber may leave during an event.
        self._subscribers: tuple[Subscriber, ...] = ()

    def subscribe(self, subscriber: Subscriber) -> Unsubscribe:
        """Add a subscriber, and return the function that removes it."""
        self._subscribers += (subscriber,)

        def unsubscribe() -> None:
            self._subscribers = tuple(each for each in self._subscribers if each is not subscriber)

        return unsubscribe

    def publish(self, event: Event) -> None:
        for subscriber in self._subscribers:
            subscriber(event)
