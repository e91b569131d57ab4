"""Tells the user of mistakes in the workspace's setup, without nagging."""

from toolchat.core.broadcast import Subscriber
from toolchat.core.events import Notice
from toolchat.util.masking import Masker


class StandingWarnings:
    """Publishes a warning when it arises, and again only if it has gone and come back."""

    def __init__(self, publish: Subscriber, masker: Masker) -> None:
        self._publish = publish
        self._masker = masker
        self._standing: dict[str, list[str]] = {}

    def update(self, topic: str, warnings: list[str]) -> None:
        """Give all the warnings that there are on a topic now."""
        earlier = self._standing.get(topic, [])
        self._standing[topic] = warnings
        for warning in dict.fromkeys(warnings):
            if warning not in earlier:
                self._publish(Notice(self._masker.mask(warning), "warning"))
