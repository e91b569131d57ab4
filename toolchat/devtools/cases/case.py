"""A case: what the model is given, and what it should then call."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field

from toolchat.core.approval import MadeUpResult
from toolchat.core.errors import ConfigError
from toolchat.core.events import Media
from toolchat.core.tools import Json, ToolSpec
from toolchat.dialects.foreign.parsed import Message
from toolchat.dialects.request_files.reader import RequestFile

NO_CALL = "no call"


@dataclass(frozen=True)
class Words:
    """A message in a case's history."""

    speaker: str
    """This is `user` or `assistant`."""
    text: str
    media: Sequence[Media] = ()


@dataclass(frozen=True)
class StubbedCall:
    """A call with its result: one that was made in a case's history, or one that is expected."""

    tool: str
    arguments: Json = field(default_factory=dict)
    result: MadeUpResult | None = None
    """An expected call with none gets its result from `--stubs`."""
    together: bool = False
    """It belongs to one reply with the call before it, so the two have no order."""
    media: Sequence[Media] = ()


@dataclass(frozen=True)
class Case:
    prompt: str | None = None
    """With None, the history or the request already awaits a reply."""
    tool: str = ""
    arguments: Json = field(default_factory=dict)
    """The call must have these arguments, and may have others besides."""
    _: KW_ONLY
    calls: Sequence[StubbedCall] = ()
    """These are expected in turn, in place of `tool`."""
    never: Sequence[str] = ()
    name: str = ""
    system: str | None = None
    history: Sequence[Words | StubbedCall] = ()
    tools: Sequence[str] | None = None
    """Only the loaded tools that match these patterns are offered. None offers all."""
    tools_from: str = ""
    """These options loaded the tools when the case was saved. They are only ever shown."""
    definitions: Sequence[ToolSpec] = ()
    request: RequestFile | None = None

    @property
    def title(self) -> str:
        """This is the name, or else the last thing that the user said."""
        if self.name or self.prompt is not None:
            return self.name or self.prompt or ""
        said = [
            each.text for each in self.history if isinstance(each, Words) and each.speaker == "user"
        ]
        if not said and self.request is not None:
            parts = self.request.dialect.read_request(self.request.body).parts
            said = [part.text for part in parts if isinstance(part, Message)]
        return said[-1] if said else ""

    @property
    def only_forbids(self) -> bool:
        return bool(self.never) and not (self.tool or self.calls)

    @property
    def offers_every_tool(self) -> bool:
        return self.request is None and self.tools is None

    @property
    def is_prompt_alone(self) -> bool:
        return self == Case(self.prompt, arguments=self.arguments, name=self.name)

    @property
    def expected(self) -> str:
        if self.calls:
            return " → ".join(call.tool for call in self.calls)
        if self.only_forbids:
            return f"not {', '.join(self.never)}"
        return self.tool or NO_CALL

    @property
    def declared_tools(self) -> Sequence[ToolSpec]:
        """The case itself holds the definitions of these."""
        if self.request is None:
            return self.definitions
        parsed = self.request.dialect.read_request(self.request.body)
        return parsed.tools + parsed.client_tools


def require_whole_history(request: RequestFile) -> None:
    """Every run would add to a conversation that the server holds, or else lack its history."""
    if request.dialect.read_request(request.body).held_conversation:
        raise ConfigError("A case cannot be made of a conversation that the server holds.")
