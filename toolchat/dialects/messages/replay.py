"""Chooses which of its own content blocks a server gets back."""

from toolchat.core.history import Entry, Round
from toolchat.core.tools import Json
from toolchat.dialects.messages.blocks import (
    is_call,
    is_hosted_call,
    is_hosted_result,
    is_thinking,
    list_found_tools,
)
from toolchat.dialects.writing.request import Request


class Replay:
    """Blocks go back as they came and in their place, except for what the server would refuse."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._listed_tools = {spec.sent_name for spec in request.tools}
        # These are ids of the server's own calls. After a pause, a result is in a later reply.
        self._called: set[str] = set()
        self._answered: set[str] = set()
        self._still_open: set[str] = set()

    def note(self, entry: Entry) -> None:
        """Take each entry of the history in order, to pair the server's calls with its results."""
        blocks = self._read_blocks(entry)
        called = set(map(_hosted_id, filter(is_hosted_call, blocks)))
        results = list(filter(is_hosted_result, blocks))
        self._called |= called
        for result in results:
            # A search that names a tool which has since gone fails the request.
            if self._listed_tools.issuperset(list_found_tools(result)):
                self._answered.add(_hosted_id(result))
        # The server has yet to answer what the last entry leaves open.
        self._still_open = called - set(map(_hosted_id, results))

    def has_hosted_blocks(self, entry: Round) -> bool:
        return any(map(_is_hosted, self._read_blocks(entry)))

    def choose_blocks(self, entry: Round) -> list[Json]:
        """Return no blocks for a reply that has to be written from its text and its calls."""
        received = self._read_blocks(entry)
        blocks = [block for block in received if self._has_its_partner(block)]
        # A signature holds only among the blocks that it came with.
        if len(blocks) < len(received) or not self._request.profile.resend_reasoning:
            blocks = [block for block in blocks if not is_thinking(block)]

        blocks = [block for block in blocks if not _is_blank_text(block)]
        while blocks and is_thinking(blocks[-1]):  # A message may not end with thinking.
            blocks.pop()
        return blocks

    def _read_blocks(self, entry: Entry) -> list[Json]:
        if not isinstance(entry, Round) or not self._request.is_origin_of(entry.reply):
            return []
        blocks: list[Json] = entry.reply.opaque.get("blocks", [])
        if sum(map(is_call, blocks)) != len(entry.reply.calls):
            return []
        return blocks

    def _has_its_partner(self, block: Json) -> bool:
        if not _is_hosted(block):
            return True
        call_id = _hosted_id(block)
        is_paired = call_id in self._called and call_id in self._answered
        return is_paired or call_id in self._still_open


def _is_hosted(block: Json) -> bool:
    return is_hosted_call(block) or is_hosted_result(block)


def _hosted_id(block: Json) -> str:
    return str(block.get("tool_use_id") or block.get("id"))


def _is_blank_text(block: Json) -> bool:
    return block.get("type") == "text" and not block["text"].strip()
