"""The entries of a history: what the user said, and each reply with its calls' results.

An entry never changes, and every request goes through them all. So each keeps what has been worked
out from it, and a form of it that is the same is the same object.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

from toolchat.core import events as ev
from toolchat.core.paging import cut_result, has_paging_call, remove_paging_advice
from toolchat.core.tools import Json
from toolchat.util.text import estimate_tokens

SHORTENED_RESULT_CHARS = 240

SHARED_CALL_START = "The user called "
"""A note that gives the model the result of a typed call begins with this."""

# Servers scale a picture down, so its size in bytes says little about its tokens.
MEDIA_TOKENS = 1000
_ENVELOPE_TOKENS = 10

# No server has this origin, so a reply that bears it is sent without its opaque data.
_NO_ORIGIN = "unsigned"

_WORD = re.compile(r"[^\W_]+")


@dataclass(frozen=True)
class UserMessage:
    text: str
    media: list[ev.Media] = field(default_factory=list)

    @cached_property
    def estimated_tokens(self) -> int:
        return _estimate([self.text], self.media)

    @cached_property
    def word_count(self) -> int:
        return count_words([self.text])

    @cached_property
    def advises_paging(self) -> bool:
        return has_paging_call(self.text)

    @property
    def shortened(self) -> "UserMessage":
        """What the user wrote is never shortened."""
        return self

    @cached_property
    def without_paging_advice(self) -> "UserMessage":
        if not self.text.startswith(SHARED_CALL_START):
            return self
        return replace(self, text=remove_paging_advice(self.text))

    @property
    def unsigned(self) -> "UserMessage":
        return self


@dataclass(frozen=True)
class Round:
    """One reply, with the results of its calls. They are kept and dropped together."""

    reply: ev.ReplyEnded
    arguments: dict[int, Json] = field(default_factory=dict)
    """These are the validated arguments, by call number."""
    results: dict[int, ev.CallEnded] = field(default_factory=dict)

    @cached_property
    def media(self) -> list[ev.Media]:
        return [each for result in self.results.values() for each in result.media]

    @cached_property
    def estimated_tokens(self) -> int:
        arguments = [call.arguments for call in self.reply.calls]
        return _estimate([self.reply.text, *arguments, *self._shown_results], self.media)

    @cached_property
    def word_count(self) -> int:
        return count_words([self.reply.text, *self._shown_results])

    @cached_property
    def advises_paging(self) -> bool:
        return any(map(has_paging_call, self._shown_results))

    @cached_property
    def shortened(self) -> "Round":
        """The results of this copy are cut to a few lines, and have no media."""
        results = {}
        for number, result in self.results.items():
            shown = result.shown
            if len(shown) > SHORTENED_RESULT_CHARS:  # The note's offsets are in the whole result.
                shown = cut_result(result.result, SHORTENED_RESULT_CHARS, number)
            results[number] = replace(result, shown=shown, media=[])
        return replace(self, results=results)

    @cached_property
    def without_paging_advice(self) -> "Round":
        """A model that is told to call a tool which it lacks would try in vain."""
        if not self.advises_paging:
            return self
        results = {
            number: replace(result, shown=remove_paging_advice(result.shown, number))
            for number, result in self.results.items()
        }
        return replace(self, results=results)

    @cached_property
    def unsigned(self) -> "Round":
        """This copy is sent without its opaque data, such as the signatures of its reasoning."""
        return replace(self, reply=replace(self.reply, origin=_NO_ORIGIN))

    @property
    def _shown_results(self) -> list[str]:
        return [result.shown for result in self.results.values()]


Entry = UserMessage | Round


def estimate_entries(entries: Iterable[Entry]) -> int:
    return sum(entry.estimated_tokens for entry in entries)


def find_last_round(entries: list[Entry]) -> Round | None:
    return next((entry for entry in reversed(entries) if isinstance(entry, Round)), None)


def count_words(texts: Iterable[str]) -> int:
    return sum(len(_WORD.findall(text)) for text in texts)


def _estimate(texts: list[str], media: list[ev.Media]) -> int:
    text_tokens = sum(estimate_tokens(text) + _ENVELOPE_TOKENS for text in texts)
    return text_tokens + len(media) * MEDIA_TOKENS
