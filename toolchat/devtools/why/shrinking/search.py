"""Shrinks a body level by level, and keeps track of what its failure needs."""

import asyncio
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from toolchat.core.tools import Json
from toolchat.devtools.why.shrinking.draft import Draft
from toolchat.devtools.why.shrinking.judge import Judge
from toolchat.devtools.why.shrinking.reduction import find_needed
from toolchat.dialects.foreign.tool_places import list_tools, name_tool
from toolchat.dialects.paths import JsonPath, find_at, is_within
from toolchat.dialects.pieces import fields, history, schemas
from toolchat.dialects.pieces.piece import Piece
from toolchat.util.text import to_json

# More pieces than this fail by their number or size, and make one finding.
MAX_SEPARATE_CAUSES = 3
# A text that is no longer than this stays as it is.
MAX_KEPT_TEXT_CHARS = 200

# A long line is taken for several. No word is cut, so a password stays in its URL, to be masked.
_LINE = re.compile(r"(?=[\s\S]).{0,80}\S*\s?")

Lister = Callable[[Json], list[Piece]]


@dataclass(frozen=True)
class Cause:
    """Something without which the failure was not seen. Its paths lead into the original."""

    label: str
    path: JsonPath
    extent: frozenset[JsonPath]
    """A cause that is found in one of these places is the more exact one."""
    is_crowd: bool = False


class Search:
    """Can be interrupted at any point, and `best` is then the smallest body seen to fail."""

    def __init__(self, judge: Judge, draft: Draft, on_step: Callable[[str], None]) -> None:
        self.best = draft
        self.failure = judge.failure
        """This is the failure of `best`, in its own words."""
        self.causes: list[Cause] = []
        self.is_done = False
        self._shortened: set[JsonPath] = set()
        self._judge = judge
        self._on_step = on_step

    async def run(self, required_fields: tuple[str, ...]) -> None:
        await self._shrink("turns", history.list_turns)
        await self._shrink("replies", history.list_replies)
        await self._shrink("messages", history.list_prompts)
        await self._shrink("calls", history.list_parallel_calls)
        await self._shrink_tools()
        await self._shrink("fields of tools", schemas.list_tool_fields)
        for depth in range(await asyncio.to_thread(schemas.measure_depth, self.best.body)):
            await self._shrink("properties", partial(schemas.list_members, depth=depth))
            await self._shrink("definitions", schemas.list_unused_definitions)
        await self._shrink("keywords", schemas.list_keywords)
        await self._shrink("parts of messages", history.list_extras)
        await self._shrink_texts()

        # The limit on the output is one of the fields, so from here on it must be the body's own.
        self._judge.caps_output = False
        optional = partial(fields.list_optional_fields, required=required_fields)
        await self._shrink("fields", optional)
        if not self._has_crowd:
            await self._find_texts_at_fault()
        if self.failure.is_refusal and not self.causes:
            await self._try_lower_limit()
        self.is_done = True

    def find_named_field(self) -> Cause | None:
        """A field that no request can do without is known to be at fault only by its name."""
        named = self.failure.list_suspects(fields.list_fixed_fields(self.best.body))
        return _describe(named[-1].label, self.best, named[-1]) if named else None

    async def _shrink_tools(self) -> None:
        draft = self.best
        tools = await asyncio.to_thread(schemas.list_whole_tools, draft.body)
        needed = await self._shrink("tools", lambda _: tools)
        # The first tool is also what is left when any tool at all would do.
        is_first = len(tools) > 1 and needed == tools[:1]
        if is_first and await self._fails_with(draft, tools, tools[-1:]):
            self._add(_describe(f"a tool, such as `{tools[0].names[0]}`", draft, tools[0]))

    async def _shrink_texts(self) -> None:
        long_texts = partial(history.list_texts, min_chars=MAX_KEPT_TEXT_CHARS)
        needed = await self._shrink("texts", long_texts)
        # What a model does can hang on every line of its prompt.
        if self.failure.is_refusal and not self._has_crowd:
            for piece in needed:
                if piece.stand_in == history.STAND_IN_TEXT:
                    await self._shrink_lines(piece)

    async def _shrink_lines(self, text: Piece) -> None:
        """One character of a result may be at fault, and text markers put all tools in one text."""
        draft = self.best
        path = text.paths[0]
        lines = await asyncio.to_thread(_LINE.findall, find_at(draft.body, path))
        self._on_step("Dropping lines")

        async def fails(kept: list[int]) -> bool:
            left = "".join(lines[at] for at in sorted(kept))
            if not left.strip():
                return False
            shorter = await asyncio.to_thread(draft.without, [replace(text, stand_in=left)])
            return await self._take_if_failing(shorter)

        await find_needed(list(range(len(lines))), [], fails)
        left = find_at(self.best.body, path)
        is_short = len(left) <= MAX_KEPT_TEXT_CHARS
        part = to_json(left) if is_short else f"{len(left):,} characters"
        self._add(_describe(f"{part} of this text", draft, text))
        self._shortened.add(draft.locate(path))

    async def _shrink(self, plural: str, list_pieces: Lister) -> list[Piece]:
        draft = self.best
        pieces = await asyncio.to_thread(list_pieces, draft.body)
        if not pieces:
            return []
        self._on_step(f"Dropping {plural}")

        async def fails(kept: list[Piece]) -> bool:
            return await self._take_if_failing(await asyncio.to_thread(_keep, draft, pieces, kept))

        if self._has_crowd:
            # If it is their size that fails, a search would pay for it again at every level.
            await fails([])
            return []
        needed = await find_needed(pieces, self.failure.list_suspects(pieces), fails)
        await self._note_causes(plural, draft, pieces, needed)
        return needed

    async def _take_if_failing(self, smaller: Draft) -> bool:
        failure = await self._judge.find_failure(smaller.body)
        if failure is not None:
            self.best = smaller
            self.failure = failure
        return failure is not None

    @property
    def _has_crowd(self) -> bool:
        return any(cause.is_crowd for cause in self.causes)

    async def _find_texts_at_fault(self) -> None:
        """Short texts stay in the body, but one of them may be what makes its message fail."""
        draft = self.best
        extents = {path for cause in self.causes for path in cause.extent}
        texts = await asyncio.to_thread(history.list_texts, draft.body, 0)
        pieces = [
            piece
            for piece in texts
            if not self.causes or is_within(draft.locate(piece.paths[0]), extents)
            if draft.locate(piece.paths[0]) not in self._shortened
        ]
        if pieces:
            self._on_step("Changing texts")
            needed = await find_needed(pieces, [], partial(self._fails_with, draft, pieces))
            await self._note_causes("texts", draft, pieces, needed)

    async def _try_lower_limit(self) -> None:
        """Messages cannot do without a limit on the output, but it may be past the model's."""
        draft = self.best
        for piece in fields.list_limits(draft.body):
            if not await self._fails_with(draft, [piece], []):
                await self._note_causes("limits", draft, [piece], [piece])

    async def _fails_with(self, draft: Draft, pieces: list[Piece], kept: list[Piece]) -> bool:
        changed = await asyncio.to_thread(_keep, draft, pieces, kept)
        return await self._judge.find_failure(changed.body) is not None

    async def _note_causes(
        self,
        plural: str,
        draft: Draft,
        pieces: list[Piece],
        needed: list[Piece],
    ) -> None:
        if len(needed) > MAX_SEPARATE_CAUSES:
            self._add(await asyncio.to_thread(_describe_crowd, plural, draft, needed))
            return
        for piece in needed:
            others = [each for each in needed if each is not piece]
            without = await asyncio.to_thread(_keep, draft, pieces, others)
            # A piece that only keeps the body well-formed is no cause.
            if await asyncio.to_thread(self._judge.form.is_sound, without.body):
                self._add(_describe(piece.label, draft, piece))

    def _add(self, cause: Cause) -> None:
        vaguer = [
            known
            for known in self.causes
            if any(is_within(path, known.extent) for path in cause.extent)
        ]
        self.causes = [known for known in self.causes if known not in vaguer] + [cause]


def _keep(draft: Draft, pieces: list[Piece], kept: list[Piece]) -> Draft:
    chosen = set(kept)
    return draft.without(piece for piece in pieces if piece not in chosen)


def _describe(label: str, draft: Draft, piece: Piece) -> Cause:
    extent = frozenset(map(draft.locate, piece.paths + piece.refers_to))
    for path, tool in list_tools(draft.body):
        if is_within(piece.paths[0][:-1], {path}):
            label += f" in the tool `{name_tool(tool)}`"
    return Cause(label, draft.locate(piece.paths[0]), extent)


def _describe_crowd(plural: str, draft: Draft, pieces: list[Piece]) -> Cause:
    shared = pieces[0].paths[0]
    for piece in pieces:
        while piece.paths[0][: len(shared)] != shared:
            shared = shared[:-1]
    extent = frozenset(draft.locate(path) for piece in pieces for path in piece.paths)
    return Cause(f"{len(pieces)} {plural} together", draft.locate(shared), extent, is_crowd=True)
