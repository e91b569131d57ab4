"""What each model is spared of a session's history."""

from dataclasses import dataclass

from toolchat.core import events as ev


@dataclass(frozen=True, kw_only=True)
class Trim:
    """A way to make a history smaller. Its numbers are positions among the history's entries."""

    first_kept: int = 0
    first_whole: int = 0
    """The results before this position are shortened."""
    cut: frozenset[int] = frozenset()
    """The results of these entries are shortened too."""
    omitted: frozenset[int] = frozenset()
    """A line that says so stands in for each of these entries."""

    @classmethod
    def from_event(cls, event: ev.ContextTrimmed) -> "Trim":
        return cls(
            first_kept=event.dropped_entries,
            first_whole=event.shortened_entries,
            cut=frozenset(event.cut_entries),
            omitted=frozenset(event.omitted_entries),
        )

    def to_event(self, origin: str, context_window: int | None) -> ev.ContextTrimmed:
        return ev.ContextTrimmed(
            dropped_entries=self.first_kept,
            shortened_entries=self.first_whole,
            cut_entries=sorted(self.cut),
            omitted_entries=sorted(self.omitted),
            origin=origin,
            context_window=context_window,
        )

    def shortens(self, position: int) -> bool:
        return position < self.first_whole or position in self.cut


class KeptTrims:
    """The latest trim that helped each model. It is built from the session's events alone."""

    def __init__(self) -> None:
        self._by_model: dict[tuple[str, int | None], Trim] = {}

        # Release 0.1.0 named no model, stored a trim before trying it, and built each on the last.
        # Only its first can be trusted, and only if that turned a refusal into a reply.
        self._old_by_origin: dict[str, Trim] = {}
        self._old_on_trial: Trim | None = None
        self._has_old_trim = False
        self._has_reply_failed = False

    def find(self, origin: str, context_window: int | None) -> Trim:
        kept = self._by_model.get((origin, context_window))
        return kept or self._old_by_origin.get(origin) or Trim()

    def apply(self, event: ev.Event) -> None:
        match event:
            case ev.ContextTrimmed(origin=""):
                if self._has_reply_failed and not self._has_old_trim:
                    self._old_on_trial = Trim.from_event(event)
                self._has_old_trim = True
            case ev.ContextTrimmed():
                self._by_model[event.origin, event.context_window] = Trim.from_event(event)
            case ev.ReplyEnded():
                self._has_reply_failed = event.ending == "failed"
                if self._old_on_trial and not event.interrupted:
                    self._old_by_origin[event.origin] = self._old_on_trial
                self._old_on_trial = None
            case ev.TurnEnded():
                self._has_reply_failed = False
