"""What a session and its current turn have spent and run."""

from dataclasses import replace

from toolchat.core import events as ev
from toolchat.util.masking import MASK


class Ledger:
    """The running totals of a session. It is built from the session's events alone."""

    def __init__(self) -> None:
        self.turn_calls = 0
        """Calls that the user typed, and calls that were refused past a limit, do not count."""
        self.turn_result_chars = 0
        self.turn_usage = ev.Usage()
        self.session_usage = ev.Usage()
        self.turn_notices: set[str] = set()
        self.has_shown_mask = False
        """The model has been sent the mask, probably in place of a key."""
        self._runs: dict[int, ev.CallRunning] = {}
        """These calls of the turn have started, in this order, and can be repeated."""
        self._changes: set[int] = set()
        self._typed_calls: set[int] = set()
        self._failures: set[int] = set()
        self._retried_failures: set[int] = set()
        """These calls of the turn had failed when the user last retried."""
        self._is_at_limit = False
        """A turn that starts with no message then goes on, which is no retry."""

    def apply(self, event: ev.Event) -> None:
        match event:
            case ev.TurnStarted():
                # Going on after a limit grants the budget again, but is still the same turn.
                self.turn_calls = 0
                self.turn_result_chars = 0
                if event.text is not None:
                    self._start_turn(event.text)
                elif not self._is_at_limit:
                    self._retried_failures |= self._failures
            case ev.TurnEnded():
                self._is_at_limit = event.outcome == "limit"
            case ev.NoteAdded():
                self._note_shown(event.text)
            case ev.Notice():
                self.turn_notices.add(event.text)
            case ev.ReplyEnded(usage=ev.Usage() as usage):
                self.turn_usage += usage
                self.session_usage += usage
            case ev.CallReady() if event.effect != "read":
                self._changes.add(event.call)
            case ev.CallTyped():
                self._typed_calls.add(event.call.number)
            case ev.CallRunning() if event.call in self._typed_calls:
                # It may change something, but the model never sees it and so cannot repeat it.
                self._runs[event.call] = replace(event, fingerprint="")
            case ev.CallRunning():
                self._runs[event.call] = event
            case ev.CallEnded():
                self._count(event)
                self._note_shown(event.shown)
                self._end_call(event)

    def has_run(self, fingerprint: str) -> bool:
        """Tell whether such a call has run in this turn."""
        return any(run.fingerprint == fingerprint for run in self._runs.values())

    def has_changes_since(self, fingerprint: str) -> bool:
        """Tell whether another call has changed something since this one last ran."""
        for run in reversed(self._runs.values()):
            if run.fingerprint == fingerprint:
                break
            if (run.hinted_effect or run.effect) != "read":
                return True
        return False

    def was_retried_after_failure(self, fingerprint: str) -> bool:
        """Tell whether this call failed when it last ran, and the user has retried since."""
        for number, run in reversed(self._runs.items()):
            if run.fingerprint == fingerprint:
                return number in self._retried_failures
        return False

    def _start_turn(self, text: str) -> None:
        self._is_at_limit = False
        self._failures = set()
        self._retried_failures = set()
        self.turn_usage = ev.Usage()
        self.turn_notices = set()
        self._runs = {}
        self._changes = set()
        self._note_shown(text)

    def _note_shown(self, text: str) -> None:
        if MASK in text:
            self.has_shown_mask = True

    def _count(self, ended: ev.CallEnded) -> None:
        was_refused = ended.state == "not_run" and ended.limit is not None
        if was_refused or ended.call in self._typed_calls:
            return
        self.turn_calls += 1
        self.turn_result_chars += len(ended.shown)

    def _end_call(self, ended: ev.CallEnded) -> None:
        if ended.state == "failed":
            self._failures.add(ended.call)
        # After a change that it takes for real, the model may well read again.
        if ended.answered_by in ("stub", "user") and ended.call in self._changes:
            self._forget_reads()
        # A read whose result the turn could not afford has not served its purpose.
        if ended.state in ("done", "skipped") and ended.limit is None:
            return
        run = self._runs.get(ended.call)
        # A call can be held back even after its start is on record. A read may be tried again.
        was_held_back = ended.state in ("denied", "not_run") or ended.did_not_run
        if run is not None and (was_held_back or run.effect == "read"):
            del self._runs[ended.call]
        # A change that does not fit its file tells the model to read the file again.
        if ended.call in self._changes and ended.state in ("invalid", "not_run"):
            self._forget_reads()

    def _forget_reads(self) -> None:
        self._runs = {call: run for call, run in self._runs.items() if run.effect != "read"}
