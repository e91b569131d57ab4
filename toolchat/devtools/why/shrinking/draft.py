"""A body on its way down, which knows where each of its values was in the original."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from toolchat.core.tools import Json
from toolchat.dialects.foreign.tool_places import add_dependents
from toolchat.dialects.paths import JsonPath, find_before_removal, remove_at, set_at
from toolchat.dialects.pieces.piece import Piece
from toolchat.util.text import to_json


@dataclass(frozen=True)
class Draft:
    body: Json
    removals: tuple[set[JsonPath], ...] = ()
    """Each set of paths leads into the body as the sets before it had left it."""

    @cached_property
    def size(self) -> int:
        return len(to_json(self.body))

    def without(self, pieces: Iterable[Piece]) -> "Draft":
        body = self.body
        paths: list[JsonPath] = []
        for piece in pieces:
            if piece.stand_in is None:
                paths += piece.paths
            else:
                body = set_at(body, piece.paths[0], piece.stand_in)
        removed = add_dependents(body, paths)
        return Draft(remove_at(body, removed), (*self.removals, removed))

    def locate(self, path: JsonPath) -> JsonPath:
        """Turn a path into this body into one into the original."""
        for removed in reversed(self.removals):
            path = find_before_removal(path, removed)
        return path
