"""Finds the picture or the document that a server cannot read, so that the rest is still sent."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Literal

from toolchat.core.events import CallEnded, Media
from toolchat.core.findings import Findings
from toolchat.core.history import Entry, UserMessage

MAX_TRIED_ALONE = 8

MediaKind = Literal["picture", "document"]


class MediaSearch:
    """Servers seldom say which one it is, so the suspects of one kind are left out in turn.

    They count as refused only once the model has answered without them.
    """

    def __init__(self, findings: Findings, kind: MediaKind) -> None:
        self.kind = kind
        self.refusal = ""
        """These are the server's latest words on the kind."""
        self._findings = findings
        self._suspects: set[Media] = set()
        self._tries: Iterator[set[Media]] | None = None

    def leave_out_refused(self, entries: Sequence[Entry]) -> list[Entry]:
        refused = set(filter(self._is_of_kind, self._findings.refused_pictures)) | self._suspects
        if not refused:
            return list(entries)
        remark = f"\n[The server refused a {self.kind} here, so it is left out.]"
        return [_leave_out(entry, refused, remark) for entry in entries]

    def count_new_chars(self, entries: Sequence[Entry]) -> int:
        """Measure what is of this kind, and has been in no request that was answered."""
        new = set(self._list_media(entries)) - self._findings.accepted_pictures
        return sum(len(each.base64) for each in new)

    def try_next(self, refused_entries: Sequence[Entry], refusal: str) -> bool:
        """Choose other suspects for the next request. Tell whether there are any."""
        if self._tries is None:
            media = self._list_media(refused_entries)
            self._tries = iter(_plan_tries(media, self._findings.accepted_pictures))
        self._suspects = next(self._tries, set())
        self.refusal = refusal
        return bool(self._suspects)

    def settle(self, accepted_entries: Sequence[Entry]) -> int:
        """End the search, and return how many it has cost."""
        count = len(self._suspects)
        self._findings.accepted_pictures.update(self._list_media(accepted_entries))
        self._findings.refused_pictures |= self._suspects
        self._suspects = set()
        self._tries = None
        return count

    def _list_media(self, entries: Sequence[Entry]) -> list[Media]:
        media = [each for entry in entries for each in entry.media]
        return list(filter(self._is_of_kind, dict.fromkeys(media)))

    def _is_of_kind(self, media: Media) -> bool:
        return media.is_image == (self.kind == "picture")


def _plan_tries(media: list[Media], accepted: Collection[Media]) -> list[set[Media]]:
    """Suspect each new one alone, the latest first, then ever more of the largest, then all."""
    new = [each for each in reversed(media) if each not in accepted]
    tries = [{each} for each in new[:MAX_TRIED_ALONE]]
    largest = sorted(new, key=lambda each: len(each.base64), reverse=True)
    for group in (*(set(largest[:count]) for count in (2, 3, 4)), set(new), set(media)):
        if group and group not in tries:
            tries.append(group)
    return tries


def _leave_out(entry: Entry, refused: set[Media], remark: str) -> Entry:
    if refused.isdisjoint(entry.media):
        return entry
    if isinstance(entry, UserMessage):
        kept = [each for each in entry.media if each not in refused]
        return UserMessage(entry.text + remark, kept)

    results = {
        number: _leave_out_of(result, refused, remark) for number, result in entry.results.items()
    }
    return replace(entry, results=results)


def _leave_out_of(result: CallEnded, refused: set[Media], remark: str) -> CallEnded:
    if refused.isdisjoint(result.media):
        return result
    kept = [each for each in result.media if each not in refused]
    return replace(result, shown=result.shown + remark, media=kept)
