"""Records a program's requests and their replies, each in the session of its conversation."""

from collections.abc import Callable, Sequence

from toolchat.core import events as ev
from toolchat.core.broadcast import Subscriber
from toolchat.core.tools import Json
from toolchat.dialects.parsed import ParsedRequest
from toolchat.engine.parts import Parts
from toolchat.sessions.log import SessionLog
from toolchat.tap.conversation import TappedConversation
from toolchat.tap.flow import Flow, ProgramRequest


class Recording:
    """One request of the program, with the relay's own tries after it. Always `close` it."""

    conversation: TappedConversation
    session: SessionLog
    body: Json
    """This is the program's body with nothing masked, and must not be stored."""
    parsed: ParsedRequest

    async def read(self, flow: Flow) -> tuple[ev.ReplyEnded, int, bytes]:
        """Record the reply as it comes. Return it unmasked, with its HTTP status and its bytes."""
        raise NotImplementedError

    def record_retry(self, body: bytes) -> None:
        """Record the request that the relay sends after a denial. `read` then follows again."""
        raise NotImplementedError

    def close(self, *, was_passed_on: bool) -> None:
        """Say whether the last reply reached the program, and end its calls or turn to fit."""
        raise NotImplementedError


class Recorder:
    def __init__(
        self,
        parts: Parts,
        publish: Subscriber,
        on_change: Callable[[TappedConversation], None],
    ) -> None:
        """`on_change` hears of a new conversation, and of each start and end of a reply."""
        self.conversations: Sequence[TappedConversation] = []
        """These are the conversations so far, the oldest first."""

    async def watch(self, flow: Flow) -> None:
        """Record a flow. Whatever goes wrong costs only the record, and is told in a notice."""
        raise NotImplementedError

    async def begin(self, request: ProgramRequest) -> Recording:
        """Record a request in its conversation, or raise ToolchatError if it cannot be read."""
        raise NotImplementedError

    async def close(self) -> None:
        """End what each conversation leaves open, and save and release its session."""
        raise NotImplementedError
