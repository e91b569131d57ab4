"""Finds the conversation that a request continues. There is no I/O.

A conversation that awaits a request is listed under a few keys, from strict to loose, which that
request would have. So a request costs a few look-ups for each of its parts, however many
conversations there are. One whose reply is on its way is not listed, and so never gets a second.
"""

from collections import OrderedDict, defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from toolchat.core import events as ev
from toolchat.dialects.foreign.parsed import Part, Reply, Result
from toolchat.tap.outlines import Outline, chain, hash_call, hash_exactly, hash_loosely

# Past this many, the conversation that has waited longest can no longer be continued.
MAX_WAITING = 10_000
MAX_PASSED_REPLIES = 10_000

# A shorter answer, such as "Done.", does not tell by itself which conversation it is from.
_MIN_TELLING_CHARS = 40
# Nor does an id such as call_0, which some servers give to the first call of every reply.
_MIN_TELLING_ID_CHARS = 9

Relation = Literal["new", "branch", "next", "retry", "repeat"]


class _KnownCall(NamedTuple):
    id: str
    name: str
    hashed: int


@dataclass(eq=False, slots=True)
class Thread:
    """What is needed of one conversation to know its next request."""

    number: int
    reply_keys: tuple[int, ...] = ()
    """A request that has the latest answered reply has some of these."""
    request_keys: tuple[int, ...] = ()
    """A request that repeats or extends the latest one has some of these."""
    calls: tuple[_KnownCall, ...] = ()
    unanswered: tuple[int, ...] = ()
    """These parts came after that reply, in a request that got no answer."""
    tool_user: int | None = None
    """This is the speaker of the latest answered request, if that offered tools."""


@dataclass(frozen=True)
class Placement:
    relation: Relation
    thread: Thread | None
    """For a branch, this is the one that it leaves. A new conversation has none."""
    parts: Sequence[Part]
    """The session lacks these. A result has the id that its call has in the session."""
    unanswered: tuple[int, ...] = ()
    passed_keys: tuple[int, ...] = ()

    @classmethod
    def new(cls, outline: Outline) -> "Placement":
        return cls("new", None, outline.parts)

    @property
    def continued(self) -> Thread | None:
        return None if self.relation == "branch" else self.thread


class Threads:
    """For each request, call `find`, then `begin`, and then `answer` or `fail`."""

    def __init__(self) -> None:
        self._count = 0
        self._waiting: OrderedDict[Thread, None] = OrderedDict()
        # Nearly every key has one thread, and a list of one is a third of a dict's size.
        self._waiting_by_key: dict[int, list[Thread]] = {}
        self._passed: OrderedDict[int, Thread] = OrderedDict()
        """These replies have been followed by a request. A second one after them is a branch."""

    def find(self, outline: Outline) -> Placement:
        """Say where a request belongs, and change nothing."""
        placement = self._find_named(outline) or self._find_extended(outline)
        if placement is not None and placement.relation != "branch":
            if _is_aside(placement, outline):
                return Placement("branch", placement.thread, outline.parts)
            return placement
        repeated = self._look_up(_key("answered", outline.exact_chain[-1], outline.system))
        if repeated is not None:
            return Placement("repeat", repeated, [])
        return placement or Placement.new(outline)

    def begin(self, placement: Placement) -> Thread:
        """Take a request into its thread. Threads are numbered from 0, as they begin."""
        thread = placement.continued
        if thread is None:
            thread = Thread(self._count)
            self._count += 1
        self.forget(thread)
        thread.unanswered = placement.unanswered
        for key in placement.passed_keys:
            self._passed[key] = thread
        while len(self._passed) > MAX_PASSED_REPLIES:
            self._passed.popitem(last=False)
        return thread

    def answer(self, thread: Thread, outline: Outline, reply: Reply, reply_id: str = "") -> None:
        """Note the whole reply that the program has got."""
        # The same opening again is another run of the program, not another try at one reply.
        is_opening = not thread.reply_keys
        end = len(outline.parts)
        keys = _list_reply_keys(outline, end, reply)
        # After a prefill or a pause, the next request has the two as one reply.
        start = outline.parts[-1] if outline.parts else None
        if isinstance(start, Reply):
            whole = Reply(text=start.text + reply.text, calls=reply.calls)
            keys += _list_reply_keys(outline, end - 1, whole)
        if reply_id:
            keys.append(_key("named", reply_id))
        if outline.held_conversation:
            keys.append(_key("held", outline.held_conversation))
        thread.reply_keys = tuple(keys)

        keys = _list_request_keys(outline, end)
        if not is_opening:
            keys.append(_key("answered", outline.exact_chain[end], outline.system))
        thread.request_keys = tuple(keys)
        thread.calls = tuple(
            _KnownCall(each.id, each.name, hash_call(each)) for each in reply.calls
        )
        thread.unanswered = ()
        thread.tool_user = outline.speaker if outline.has_tools else None
        self._list(thread)

    def fail(self, thread: Thread, outline: Outline) -> None:
        """Note that the program has got no answer, and so may try again."""
        thread.request_keys = (_key("failed", outline.exact_chain[-1], outline.system),)
        self._list(thread)

    def forget(self, thread: Thread) -> None:
        """Let no request continue this thread."""
        if thread not in self._waiting:
            return
        del self._waiting[thread]
        for key in {*thread.reply_keys, *thread.request_keys}:
            listed = self._waiting_by_key[key]
            listed.remove(thread)
            if not listed:
                del self._waiting_by_key[key]

    def _list(self, thread: Thread) -> None:
        self._waiting[thread] = None
        for key in {*thread.reply_keys, *thread.request_keys}:
            self._waiting_by_key.setdefault(key, []).append(thread)
        if len(self._waiting) > MAX_WAITING:
            self.forget(next(iter(self._waiting)))

    def _look_up(self, *keys: int) -> Thread | None:
        """Of several with one key, the latest is taken: the others have more likely ended."""
        for key in keys:
            if key in self._waiting_by_key:
                return self._waiting_by_key[key][-1]
        return None

    def _find_named(self, outline: Outline) -> Placement | None:
        if outline.previous_reply:
            key = _key("named", outline.previous_reply)
        elif outline.held_conversation:
            key = _key("held", outline.held_conversation)
        else:
            return None

        thread = self._look_up(key)
        if thread is not None:
            return _place_after_reply(thread, outline.parts, key)
        if key in self._passed:
            return self._find_failed(outline, len(outline.parts)) or self._branch(outline, key)
        return None

    def _find_extended(self, outline: Outline) -> Placement | None:
        """Go back from the request's end, so that the longest shared history wins."""
        is_last_reply = True
        for position in reversed(range(len(outline.parts) + 1)):
            placement = self._find_at(outline, position, is_last_reply)
            placement = placement or self._find_failed(outline, position)
            if placement is not None:
                return placement
            if position < len(outline.parts) and isinstance(outline.parts[position], Reply):
                is_last_reply = False
        return None

    def _find_failed(self, outline: Outline, position: int) -> Placement | None:
        if position == 0 and outline.parts:
            return None
        thread = self._look_up(_key("failed", outline.exact_chain[position], outline.system))
        if thread is None:
            return None
        added = outline.parts[position:]
        return Placement("retry", thread, added, thread.unanswered + tuple(map(_identify, added)))

    def _find_at(self, outline: Outline, position: int, is_last_reply: bool) -> Placement | None:
        """Find the thread whose latest reply has this place in the request."""
        if position == len(outline.parts):
            return None
        part = outline.parts[position]
        passed_key = _key("exact", outline.exact_chain[position + 1])
        if isinstance(part, Reply):
            thread = self._find_by_reply(outline, position, is_last_reply, passed_key)
            if thread is not None:
                # Only the calls are needed of it, to pair their ids with the session's.
                parts = [Reply(calls=part.calls), *outline.parts[position + 1 :]]
                return _place_after_reply(thread, parts, passed_key)
            if passed_key in self._passed:
                return self._branch(outline, passed_key)

        # The program has rewritten the reply, or has only referred to it.
        if isinstance(part, Reply | Result):
            thread = self._look_up(*_list_request_keys(outline, position))
            if thread is not None:
                return _place_after_reply(thread, outline.parts[position:], passed_key)
        return None

    def _find_by_reply(
        self, outline: Outline, position: int, is_last_reply: bool, passed_key: int
    ) -> Thread | None:
        hashes = outline.loose[position], outline.exact[position]
        thread = self._look_up(*_list_strict_keys(outline, position, *hashes))
        if thread is not None or not is_last_reply:
            return thread
        keys = _list_loose_keys(outline, position, *hashes) + _list_lone_keys(outline, position)
        thread = self._look_up(*keys)
        # A history that is known to be one thread's cannot loosely be another's.
        return thread if self._passed.get(passed_key, thread) is thread else None

    def _branch(self, outline: Outline, key: int) -> Placement:
        return Placement("branch", self._passed[key], outline.parts)


def _is_aside(placement: Placement, outline: Outline) -> bool:
    """Tell whether a request only asks about a conversation, as for its title or a summary."""
    thread = placement.thread
    if thread is None or placement.relation != "next" or outline.held_conversation:
        return False
    has_dropped_tools = thread.tool_user is not None and not outline.has_tools
    has_results = any(isinstance(part, Result) for part in placement.parts)
    return has_dropped_tools and outline.speaker != thread.tool_user and not has_results


def _key(*values: object) -> int:
    return hash(values)


def _list_reply_keys(outline: Outline, position: int, reply: Reply) -> list[int]:
    loose = hash_loosely(reply)
    exact = hash_exactly(reply, loose)
    return [
        *_list_strict_keys(outline, position, loose, exact),
        *_list_loose_keys(outline, position, loose, exact),
        _key("reply", exact),
        _key("reply", loose),
    ]


def _list_strict_keys(outline: Outline, position: int, loose: int, exact: int) -> list[int]:
    """These need the whole history, up to a reply at this position."""
    exact_history = chain(outline.exact_chain[position], exact)
    return [
        _key("exact", exact_history, outline.system),
        _key("exact", exact_history),
        _key("loose", chain(outline.loose_chain[position], loose)),
    ]


def _list_loose_keys(outline: Outline, position: int, loose: int, exact: int) -> list[int]:
    """These need only one part before a reply, and so hold when a program trims its history."""
    if position == 0:
        return []
    return [
        _key("after", outline.exact[position - 1], exact),
        _key("opening", outline.loose[0], exact),
        _key("opening", outline.loose[0], loose),
        _key("after", _identify(outline.parts[position - 1]), loose),
    ]


def _list_lone_keys(outline: Outline, position: int) -> list[int]:
    """These need nothing before a reply, so only one that is hardly another's may use them."""
    reply = outline.parts[position]
    assert isinstance(reply, Reply)
    exact_key = _key("reply", outline.exact[position])
    loose_key = _key("reply", outline.loose[position])
    if position == 0:
        return [exact_key, loose_key]
    if not reply.calls:
        return [loose_key] if len(reply.text) >= _MIN_TELLING_CHARS else []
    if isinstance(outline.parts[position - 1], Result):
        return [exact_key, loose_key]
    has_telling_id = any(len(call.id) >= _MIN_TELLING_ID_CHARS for call in reply.calls)
    return [exact_key] if has_telling_id else []


def _list_request_keys(outline: Outline, end: int) -> list[int]:
    if end == 0:
        return []
    return [
        _key("asked", outline.exact_chain[end], outline.system),
        _key("asked", outline.loose_chain[end]),
    ]


def _place_after_reply(thread: Thread, parts: Sequence[Part], passed_key: int) -> Placement:
    """Leave out what the session has: its own reply, and what a failed request has brought."""
    parts = _drop_own_calls(thread.calls, parts)
    identities = tuple(map(_identify, parts))
    known = 0
    for before, now in zip(thread.unanswered, identities, strict=False):
        if before != now:
            break
        known += 1
    relation: Relation = "retry" if thread.unanswered else "next"
    return Placement(relation, thread, parts[known:], identities, (passed_key,))


def _identify(part: Part) -> int:
    """A result that has been shortened is the same result."""
    return hash(part.call_id) if isinstance(part, Result) else hash_loosely(part)


def _drop_own_calls(own_calls: Sequence[_KnownCall], parts: Sequence[Part]) -> list[Part]:
    """Drop the program's copy of a reply, which it may have split, and give back its ids."""
    unpaired = list(own_calls)
    own_ids: defaultdict[str, deque[str]] = defaultdict(deque)
    kept: list[Part] = []
    for position, part in enumerate(parts):
        if isinstance(part, Result) and own_ids[part.call_id]:
            part = replace(part, call_id=own_ids[part.call_id].popleft())
        elif isinstance(part, Reply) and part.calls:
            paired = _pair_calls(unpaired, part.calls)
            if paired is not None:
                for copy, own in zip(part.calls, paired, strict=True):
                    own_ids[copy.id].append(own.id)
                    unpaired.remove(own)
                continue
        elif isinstance(part, Reply) and position == 0 and not part.text.strip():
            continue
        kept.append(part)
    return kept


def _pair_calls(
    own_calls: Sequence[_KnownCall], copies: Sequence[ev.Call]
) -> list[_KnownCall] | None:
    """Find each copy's original by its id and value, or else by one of them."""
    unpaired = list(own_calls)
    paired = []
    for copy in copies:
        hashed = hash_call(copy)
        same_value = [own for own in unpaired if own.hashed == hashed]
        same_id = [own for own in unpaired if (own.id, own.name) == (copy.id, copy.name)]
        candidates = [own for own in same_id if own.hashed == hashed] or same_value or same_id
        if not candidates:
            return None
        paired.append(candidates[0])
        unpaired.remove(candidates[0])
    return paired
