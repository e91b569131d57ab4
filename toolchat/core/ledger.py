"""What a session and its current turn have spent and run."""

from toolchat.core import events as ev


class Ledger:
    """The running totals of a session. It is built from the session's events alone."""

    def __init__(self) -> None:
        self.turn_calls = 0
        self.turn_result_chars = 0
        self.turn_usage = ev.Usage()
        self.session_usage = ev.Usage()
        self._change_count = 0
        # For each fingerprint that ran in this turn: the change count once it had started.
        self._change_count_at: dict[str, int] = {}

    def apply(self, event: ev.Event) -> None:
        match event:
            case ev.TurnStarted():
                # Going on after a limit grants the budget again, but is still the same turn.
                self.turn_calls = 0
                self.turn_result_chars = 0
                if event.text is not None:
                    self.turn_usage = ev.Usage()
                    self._change_count_at = {}
            case ev.ReplyEnded(usage=ev.Usage() as usage):
                self.turn_usage += usage
                self.session_usage += usage
            case ev.CallRunning():
                if event.effect != "read":
                    self._change_count += 1
                self._change_count_at[event.fingerprint] = self._change_count
            case ev.CallEnded():
                self.turn_calls += 1
                self.turn_result_chars += len(event.shown)

    def has_run(self, fingerprint: str) -> bool:
        """Tell whether such a call has run in this turn."""
        return fingerprint in self._change_count_at

    def has_changes_since(self, fingerprint: str) -> bool:
        """Tell whether another call has changed something since this one last ran."""
        return self._change_count > self._change_count_at[fingerprint]
