"""Lets the model correct a call that the server has rejected before toolchat could see it."""

from toolchat.core import events as ev
from toolchat.core.errors import ToolchatError
from toolchat.core.history import UserMessage
from toolchat.dialects.refusals.blame import read_rejected_call
from toolchat.sessions.log import SessionLog
from toolchat.util.masking import Masker
from toolchat.util.text import one_line

MAX_CORRECTIONS = 3
_MAX_SHOWN_CHARS = 300


class Corrections:
    """The notes of one reply. They follow the history in its requests, and never enter it."""

    def __init__(self, session: SessionLog, masker: Masker) -> None:
        self.notes: list[UserMessage] = []
        self._session = session
        self._masker = masker

    def add(self, error: object) -> bool:
        """Tell whether an error is a rejected call. Raise ToolchatError if it is one too many."""
        rejected = read_rejected_call(error)
        if rejected is None:
            return False

        report = f"The server rejected the model's call ({rejected.reason}), and nothing ran."
        note = f"[error] Your tool call was rejected, and did not run: {rejected.reason}"
        if rejected.text:
            report += f" The model wrote: {one_line(rejected.text, _MAX_SHOWN_CHARS)}"
            note += f"\nYou wrote:\n{rejected.text}"
        if len(self.notes) == MAX_CORRECTIONS:
            raise ToolchatError(
                f"The model did not correct its call in {MAX_CORRECTIONS} tries. Choose another "
                f"model, or make the tool's parameters plainer. {report}"
            )

        self._session.emit(ev.Notice(self._masker.mask(report), "warning"))
        self.notes.append(UserMessage(f"{note}\nReply again, without that mistake."))
        return True
