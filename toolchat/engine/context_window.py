"""Keeps a long session within the model's context. It needs no model, and the store keeps all."""

from collections.abc import Iterator
from dataclasses import replace

from toolchat.core import events as ev
from toolchat.core.controls import ToolChoice
from toolchat.core.entries import estimate_entries
from toolchat.core.history import Entry, Round
from toolchat.core.trims import Trim
from toolchat.dialects import dialect_for
from toolchat.dialects.writing.request import Request
from toolchat.engine.trimming import TrimPlanner
from toolchat.providers import prices
from toolchat.providers.connection import Connection
from toolchat.sessions.log import SessionLog
from toolchat.util.formatting import pluralize
from toolchat.util.text import estimate_tokens, to_json

# Trimming breaks the prompt cache, so it goes well below the limit, and is then not needed soon.
TRIM_ABOVE = 0.85
TRIM_DOWN_TO = 0.6

# After an overflow, these shares of what can be trimmed are tried in turn. There are fewer if the
# current turn is most of the request, since then the turn itself is the likely cause.
_SHARES = (0.6, 0.36, 0.2, 0.1, 0.04, 0.01, 0)
_SHARES_BESIDE_A_LARGE_TURN = (0.5, 0)

_MAX_CORRECTION = 3


class ContextWindow:
    """Estimates the size of one turn's requests, and tries trims until one of them fits.

    A trim is stored only once the model has answered with it, and holds only for that model.
    """

    def __init__(self, session: SessionLog, connection: Connection) -> None:
        self._session = session
        self._history = session.history
        self._connection = connection
        self._origin = connection.origin
        self._window = prices.context_window(connection.profile)
        # Tokenizers differ. The server counts this many tokens for each that we estimate.
        self._correction = 1.0
        self._trim = self._kept_trim()
        self._retries: Iterator[Trim] | None = None

    @property
    def entries(self) -> list[Entry]:
        """These are the entries to send now."""
        return self._history.entries_for_model(self._trim)

    def follow_profile(self) -> None:
        """Take the window's size anew, since the server may have told it meanwhile."""
        window = prices.context_window(self._connection.profile)
        if window == self._window:
            return
        has_own_trim = self._trim != self._kept_trim()
        self._window = window
        if not has_own_trim:
            self._trim = self._kept_trim()

    def estimate(self, request: Request) -> float:
        without_history = replace(
            request,
            entries=[],
            tools=[spec for spec in request.tools if spec.name not in request.deferred],
            controls=replace(request.controls, choice=ToolChoice()),
        )
        body = dialect_for(request.profile).build_body(without_history)
        history_tokens = estimate_entries(request.entries)
        return (estimate_tokens(to_json(body)) + history_tokens) * self._correction

    def calibrate(self, estimated_tokens: float, usage: ev.Usage) -> None:
        """Learn from what the server has counted."""
        correction = self._correction * usage.input / estimated_tokens
        self._correction = min(_MAX_CORRECTION, max(1, correction))

    def trim_if_full(self, estimated_tokens: float) -> bool:
        """Try a trim if the window is known and nearly full, unless none can make enough room."""
        if self._window is None or estimated_tokens <= self._window * TRIM_ABOVE:
            return False
        planner = TrimPlanner(self._history)
        overhead = estimated_tokens / self._correction - planner.measure(self._trim)
        for cut_newest, share in (
            (False, TRIM_DOWN_TO),
            (False, TRIM_ABOVE),
            (True, TRIM_DOWN_TO),
            (True, TRIM_ABOVE),
            (True, 1),
        ):
            target = self._window * share / self._correction - overhead
            if planner.measure(planner.smallest(cut_newest=cut_newest)) <= target:
                return self._try(planner.plan(target, cut_newest=cut_newest), planner)
        return False

    def trim_after_overflow(self) -> bool:
        """Try a smaller request than the one that was too long. Tell whether there is one."""
        planner = TrimPlanner(self._history)
        if self._retries is None:
            self._retries = _plan_retries(planner, planner.measure(self._trim))
        return any(self._try(trim, planner) for trim in self._retries)

    def keep_trim(self) -> None:
        """Store the trim with which the model has just answered, and tell the user of it."""
        self._retries = None
        if self._trim == self._history.trims.find(self._origin, self._window):
            return
        self._session.emit(self._trim.to_event(self._origin, self._window))
        what = self._describe_trim()
        if what:
            text = f"To fit the context, toolchat {what}. The saved session keeps everything."
            self._session.emit(ev.Notice(text))

    def give_up(self) -> str:
        """Keep a turn that is too long by itself out of later ones. Return what the user reads."""
        oversized = TrimPlanner(self._history).find_oversized()
        if not oversized:
            return "The conversation is kept."
        self._omit_from_later_turns(oversized)
        what = "picture" if oversized.issubset(self._history.find_pictures()) else "long text"
        return f"The earlier conversation is kept, and this model goes on without the {what}."

    def give_up_pictures(self) -> bool:
        """Keep the attached pictures out of later turns. Tell whether any were in the request."""
        sent = set(self._history.find_pictures(self._trim.first_kept)) - self._trim.omitted
        if sent:
            self._omit_from_later_turns(sent)
        return bool(sent)

    def _omit_from_later_turns(self, positions: set[int]) -> None:
        kept = self._kept_trim()
        trim = replace(kept, omitted=kept.omitted | positions)
        self._session.emit(trim.to_event(self._origin, self._window))

    def _kept_trim(self) -> Trim:
        """The current turn is always sent, though it was too long when it was last tried."""
        kept = self._history.trims.find(self._origin, self._window)
        turn_start = self._history.turn_start
        return replace(
            kept,
            first_kept=min(kept.first_kept, turn_start),
            omitted=frozenset(position for position in kept.omitted if position < turn_start),
        )

    def _try(self, trim: Trim, planner: TrimPlanner) -> bool:
        """Use a trim for the next request, if it makes that smaller."""
        if planner.measure(trim) >= planner.measure(self._trim):
            return False
        self._trim = trim
        return True

    def _describe_trim(self) -> str:
        planner = TrimPlanner(self._history)
        shortened = [self._history.entries[each] for each in planner.find_shortened(self._trim)]
        result_count = sum(len(entry.results) for entry in shortened if isinstance(entry, Round))
        turn_count = planner.count_dropped_turns(self._trim)

        pictures = self._trim.omitted.intersection(self._history.find_pictures())
        long_messages = self._trim.omitted - pictures

        steps = []
        if result_count:
            steps.append(f"shortened {pluralize(result_count, 'result')}")
        if long_messages:
            steps.append(f"left out {pluralize(len(long_messages), 'very long message')}")
        if pictures:
            steps.append(f"left out {pluralize(len(pictures), 'picture')}")
        if turn_count:
            steps.append(f"left out the oldest {pluralize(turn_count, 'turn')}")
        return " and ".join(steps)


def _plan_retries(planner: TrimPlanner, refused_tokens: int) -> Iterator[Trim]:
    """Plan ever smaller trims. The newest results are shortened only if all else has failed."""
    floor = planner.measure(planner.smallest(cut_newest=False))
    shares = _SHARES_BESIDE_A_LARGE_TURN if floor > refused_tokens / 2 else _SHARES
    for share in shares:
        yield planner.plan(floor + (refused_tokens - floor) * share, cut_newest=False)

    # That makes room, so the earlier turns get another chance.
    lower_floor = planner.measure(planner.smallest(cut_newest=True))
    for share in (0.6, 0.2, 0):
        yield planner.plan(lower_floor + (floor - lower_floor) * share, cut_newest=True)
