"""The content blocks of a reply: which kind each is, and one that is still arriving."""

from dataclasses import dataclass, field

from toolchat.core.tools import Json
from toolchat.dialects.calls.arguments import is_whole_object, parse_object
from toolchat.dialects.decoding.drafts import CallDraft


def is_call(block: Json) -> bool:
    return block.get("type") == "tool_use"


def is_thinking(block: Json) -> bool:
    return block.get("type") in ("thinking", "redacted_thinking")


def is_hosted_call(block: Json) -> bool:
    """The server runs such a call itself, as it does a `server_tool_use`."""
    return str(block.get("type")).endswith("_tool_use")


def is_hosted_result(block: Json) -> bool:
    return str(block.get("type")).endswith("_tool_result")


def list_found_tools(hosted_result: Json) -> list[str]:
    """Name the tools that a search has loaded. Any other result has none."""
    match hosted_result:
        case {"content": {"tool_references": list(references)}}:
            return [str(each.get("tool_name")) for each in references if isinstance(each, dict)]
    return []


@dataclass
class BlockDraft:
    data: Json
    """This is the block as it opened, with the signature and citations that have come since."""
    pieces: list[str] = field(default_factory=list)
    """These join into its text, its thinking or the input of a hosted call."""
    call: CallDraft | None = None
    is_closed: bool = False

    @property
    def type(self) -> str:
        return str(self.data.get("type"))

    def finish(self) -> Json:
        """Return the whole block. A call's input is left out, since the call itself has it."""
        joined = "".join(self.pieces)
        if self.type in ("text", "thinking"):
            return self.data | {self.type: joined}
        if is_call(self.data):
            return self.data | {"input": {}}
        if is_hosted_call(self.data) and is_whole_object(joined):
            return self.data | {"input": parse_object(joined)}
        return self.data
