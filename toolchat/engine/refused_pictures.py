"""Finds the picture that a server cannot read, so that the others are still sent."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from toolchat.core.events import CallEnded, Media
from toolchat.core.findings import Findings
from toolchat.core.history import Entry, UserMessage

MAX_TRIED_ALONE = 8
_LEFT_OUT = "\n[The server refused a picture here, so it is left out.]"


class PictureSearch:
    """Servers seldom say which picture it is, so the suspects are left out in turn.

    They count as refused only once the model has answered without them.
    """

    def __init__(self, findings: Findings) -> None:
        self._findings = findings
        self._suspects: set[Media] = set()
        self._tries: Iterator[set[Media]] | None = None

    def leave_out_refused(self, entries: Sequence[Entry]) -> list[Entry]:
        refused = self._findings.refused_pictures | self._suspects
        if not refused:
            return list(entries)
        return [_leave_out(entry, refused) for entry in entries]

    def try_next(self, refused_entries: Sequence[Entry]) -> bool:
        """Choose other suspects for the next request. Tell whether there are any."""
        if self._tries is None:
            pictures = _list_pictures(refused_entries)
            self._tries = iter(_plan_tries(pictures, self._findings.accepted_pictures))
        self._suspects = next(self._tries, set())
        return bool(self._suspects)

    def settle(self, accepted_entries: Sequence[Entry]) -> int:
        """End the search, and return how many pictures it has cost."""
        count = len(self._suspects)
        self._findings.accepted_pictures.update(_list_pictures(accepted_entries))
        self._findings.refused_pictures |= self._suspects
        self._suspects = set()
        self._tries = None
        return count


def _plan_tries(pictures: list[Media], accepted: Collection[Media]) -> list[set[Media]]:
    """Suspect each new picture alone, the latest first, then all the new ones, and then all."""
    new = [picture for picture in reversed(pictures) if picture not in accepted]
    tries = [{picture} for picture in new[:MAX_TRIED_ALONE]]
    for group in (set(new), set(pictures)):
        if group and group not in tries:
            tries.append(group)
    return tries


def _list_pictures(entries: Sequence[Entry]) -> list[Media]:
    media: list[Media] = []
    for entry in entries:
        if isinstance(entry, UserMessage):
            media += entry.media
        else:
            media += [each for result in entry.results.values() for each in result.media]
    return [each for each in dict.fromkeys(media) if each.is_image]


def _leave_out(entry: Entry, refused: set[Media]) -> Entry:
    if isinstance(entry, UserMessage):
        if refused.isdisjoint(entry.media):
            return entry
        kept = [each for each in entry.media if each not in refused]
        return UserMessage(entry.text + _LEFT_OUT, kept)

    results = {number: _leave_out_of(result, refused) for number, result in entry.results.items()}
    return replace(entry, results=results)


def _leave_out_of(result: CallEnded, refused: set[Media]) -> CallEnded:
    if refused.isdisjoint(result.media):
        return result
    kept = [each for each in result.media if each not in refused]
    return replace(result, shown=result.shown + _LEFT_OUT, media=kept)
