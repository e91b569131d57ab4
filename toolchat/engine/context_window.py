"""Keeps a long session within the model's context. It needs no model, and the store keeps all."""

from dataclasses import replace

from toolchat.core import events as ev
from toolchat.core.controls import ToolChoice
from toolchat.core.history import Entry, History, Round, UserMessage, shorten_entry
from toolchat.dialects import dialect_for
from toolchat.dialects.request import Request
from toolchat.providers import prices
from toolchat.sessions.log import SessionLog
from toolchat.util.formatting import pluralize
from toolchat.util.text import estimate_tokens, to_json

# Trimming breaks the prompt cache, so it goes well below the limit, and is then not needed soon.
TRIM_ABOVE = 0.85
TRIM_DOWN_TO = 0.6

_MEDIA_TOKENS = 1000
_ENVELOPE_TOKENS = 10
_MAX_CORRECTION = 3


class ContextWindow:
    """Estimates the size of one turn's requests, and trims the history to make them fit."""

    def __init__(self, session: SessionLog) -> None:
        self._session = session
        # Tokenizers differ. The server counts this many tokens for each that we estimate.
        self._correction = 1.0

    def estimate(self, request: Request) -> float:
        without_history = replace(
            request,
            entries=[],
            tools=[spec for spec in request.tools if spec.name not in request.deferred],
            controls=replace(request.controls, choice=ToolChoice()),
        )
        body = dialect_for(request.profile).build_body(without_history)
        history_tokens = sum(map(estimate_entry, request.entries))
        return (estimate_tokens(to_json(body)) + history_tokens) * self._correction

    def calibrate(self, estimated_tokens: float, usage: ev.Usage) -> None:
        """Learn from what the server has counted."""
        correction = self._correction * usage.input / estimated_tokens
        self._correction = min(_MAX_CORRECTION, max(1, correction))

    def trim_if_full(self, request: Request, estimated_tokens: float) -> bool:
        """Trim if the model's window is known and nearly full. Tell whether anything went."""
        window = prices.context_window(request.profile)
        if window is None or estimated_tokens <= window * TRIM_ABOVE:
            return False
        return self._trim(estimated_tokens - window * TRIM_DOWN_TO)

    def trim_after_overflow(self, estimated_tokens: float) -> bool:
        """Trim because the server has found the request too long. Tell whether anything went."""
        return self._trim(estimated_tokens * (1 - TRIM_DOWN_TO))

    def _trim(self, excess_tokens: float) -> bool:
        trim = _Trim(self._session.history, excess_tokens / self._correction)
        trim.shed()
        steps = []
        if trim.results_shortened:
            steps.append(f"shortened {pluralize(trim.results_shortened, 'old result')}")
        if trim.turns_dropped:
            steps.append(f"left out the oldest {pluralize(trim.turns_dropped, 'turn')}")
        if not steps:
            return False

        self._session.emit(ev.ContextTrimmed(trim.first_kept, trim.first_whole))
        what = " and ".join(steps)
        self._session.emit(
            ev.Notice(f"To fit the context, toolchat {what}. The saved session keeps everything.")
        )
        return True


def estimate_entry(entry: Entry) -> int:
    if isinstance(entry, UserMessage):
        return estimate_tokens(entry.text) + _ENVELOPE_TOKENS
    texts = [entry.reply.text]
    texts += [call.arguments for call in entry.reply.calls]
    texts += [result.shown for result in entry.results.values()]
    text_tokens = sum(estimate_tokens(text) + _ENVELOPE_TOKENS for text in texts)
    media_count = sum(len(result.media) for result in entry.results.values())
    return text_tokens + media_count * _MEDIA_TOKENS


class _Trim:
    """Works out what has to go from a history for it to shrink by some tokens."""

    def __init__(self, history: History, excess_tokens: float) -> None:
        self.first_kept = history.trimmed.dropped_entries
        self.first_whole = max(self.first_kept, history.trimmed.shortened_entries)
        self.turns_dropped = 0
        self.results_shortened = 0
        self._entries = history.entries
        self._excess_tokens = excess_tokens

    def shed(self) -> None:
        """The oldest results go first, then the oldest turns, and last the newest results."""
        self._shorten_results(end=len(self._entries) - 1)
        self._drop_turns()
        self._shorten_results(end=len(self._entries))

    def _shorten_results(self, end: int) -> None:
        while self._excess_tokens > 0 and self.first_whole < end:
            entry = self._entries[self.first_whole]
            self.first_whole += 1
            if not isinstance(entry, Round):
                continue
            saved_tokens = estimate_entry(entry) - estimate_entry(entry.shortened())
            if saved_tokens > 0:
                self._excess_tokens -= saved_tokens
                self.results_shortened += len(entry.results)

    def _drop_turns(self) -> None:
        for position in range(self.first_kept + 1, len(self._entries)):
            if self._excess_tokens <= 0:
                return
            if not isinstance(self._entries[position], UserMessage):
                continue
            for entry in self._entries[self.first_kept : position]:
                self._excess_tokens -= estimate_entry(shorten_entry(entry))
            self.first_kept = position
            self.turns_dropped += 1
