"""Reduces a request's history to hashes, which stay the same when a program respells it.

The hashes hold for one process, and are never stored.
"""

import json
from collections.abc import Hashable, Sequence
from itertools import accumulate

from toolchat.core import events as ev
from toolchat.dialects.foreign.parsed import Message, ParsedRequest, Part, Reply, Result


def hash_call(call: ev.Call) -> int:
    """Hash a call's name and the value of its arguments."""
    try:
        value = json.loads(call.arguments.strip() or "{}", parse_int=float)
        arguments = json.dumps(value, sort_keys=True)
    except (ValueError, RecursionError):
        arguments = _squeeze(call.arguments)
    return hash((call.name, arguments))


def hash_loosely(part: Part) -> int:
    """Hash what a program keeps of a part, though it may drop reasoning, ids or a result's text."""
    match part:
        case Message():
            return hash((part.role, _squeeze(part.text)))
        case Reply() if part.calls:
            return hash(tuple(sorted(map(hash_call, part.calls))))
        case Reply():
            return hash(("reply", _squeeze(part.text.rpartition("</think>")[2])))
        case Result():
            return hash("result")


def hash_exactly(part: Part, loose: int) -> int:
    """Add what tells apart two conversations that are loosely the same."""
    details: Hashable
    match part:
        case Message():
            details = tuple(each.base64 for each in part.media)
        case Reply():
            details = tuple(call.id for call in part.calls)
        case Result():
            details = (part.call_id, part.text)
    return hash((loose, details))


def chain(before: int, part: int) -> int:
    """Hash a history that has grown by one part."""
    return hash((before, part))


class Outline:
    """The hashes of one request. Making it takes time in proportion to the request's size."""

    def __init__(self, request: ParsedRequest) -> None:
        self.parts: Sequence[Part] = request.parts
        self.previous_reply = request.previous_reply
        self.held_conversation = request.held_conversation
        self.system = hash(request.system)
        self.speaker = hash((request.model, request.system))
        """This stands for who is asked: a model with its instructions."""
        self.has_tools = bool(request.tools)
        self.loose = [hash_loosely(part) for part in request.parts]
        self.exact = list(map(hash_exactly, request.parts, self.loose))

        start = hash((request.previous_reply, request.held_conversation))
        self.loose_chain = list(accumulate(self.loose, chain, initial=start))
        """Item n stands for the first n parts."""
        self.exact_chain = list(accumulate(self.exact, chain, initial=start))


def _squeeze(text: str) -> str:
    return "".join(text.split())
