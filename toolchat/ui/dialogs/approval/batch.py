"""The call that waits, the calls after it, and which of them the dialog shows."""

from collections.abc import Callable

from toolchat.core.approval import ApprovalRequest
from toolchat.core.errors import CallError
from toolchat.ui.dialogs.approval.entry import Entry


class AskingBatch:
    def __init__(self, request: ApprovalRequest) -> None:
        self.request = request
        """This is the call that waits, as the user has last edited it."""
        self.entries = [Entry.of(request)]
        self.index = 0
        self.asked = request

    @property
    def shown(self) -> Entry:
        return self.entries[self.index]

    @property
    def later(self) -> list[Entry]:
        return self.entries[1:]

    @property
    def title(self) -> str:
        tool = self.shown.call.spec.name
        start = f"Approve {tool}?" if self.index == 0 else f"Coming up: {tool}"
        title = f"{start} · call {self.shown.number}"
        position = self.asked.position
        total = position + len(self.later)
        if total == 1:
            return title
        return f"{title} · {position + self.index} of {total}"

    def revise(self, request: ApprovalRequest) -> None:
        self.request = request
        self.entries[0] = Entry.of(request)

    async def look_ahead(self, on_change: Callable[[Entry | None], None]) -> None:
        """List the later calls, and then preview each. `on_change` is told which one is new."""
        calls = await self.asked.list_later()
        if not calls:
            return
        entries = [
            Entry(number=each.number, call=each.call, is_approved=each.is_approved)
            for each in calls
        ]
        self.entries += entries
        on_change(None)
        for entry, call in zip(entries, calls, strict=True):
            try:
                entry.request = await call.prepare()
            except CallError as error:
                entry.problem = str(error)
            on_change(entry)

    def list_seen(self) -> list[ApprovalRequest]:
        """List what one key can approve: the call that waits and at least one more, or nothing."""
        seen = [entry.request for entry in self.later if entry.is_seen and entry.request]
        if not seen or self.request.needs_answer or not self.entries[0].is_seen:
            return []
        return [self.request, *seen]

    @property
    def has_more_to_see(self) -> bool:
        """Whether one key could approve more calls, if the user looked at them."""
        if self.request.needs_answer:
            return False
        approvable = [entry for entry in self.entries if not entry.problem]
        return len(approvable) > 1 and not all(entry.is_seen for entry in approvable)
