"""What the current turn has spent and run, derived from its events."""

from toolchat import events as ev


class Ledger:
    def __init__(self) -> None:
        self.calls = 0
        self.chars = 0
        self.turn_usage = ev.Usage()
        self.session_usage = ev.Usage()
        self._ran: dict[str, int] = {}
        """For each call that ran: how many changes had run by then, itself included."""
        self._changes = 0

    def apply(self, event: ev.Event) -> None:
        match event:
            case ev.TurnStarted():
                self.calls = self.chars = 0  # Going on after a limit grants the budget again.
                if event.text is not None:
                    self._ran, self.turn_usage = {}, ev.Usage()
            case ev.ReplyEnded(usage=ev.Usage() as usage):
                self.turn_usage += usage
                self.session_usage += usage
            case ev.CallRunning():
                self._changes += event.effect != "read"
                self._ran[event.fingerprint] = self._changes
            case ev.CallEnded():
                self.calls += 1
                self.chars += len(event.shown)

    def has_run(self, fingerprint: str) -> bool:
        return fingerprint in self._ran

    def changed_since(self, fingerprint: str) -> bool:
        return self._changes > self._ran[fingerprint]
