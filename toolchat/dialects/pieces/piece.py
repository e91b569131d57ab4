"""What can be taken out of a body in one go."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from toolchat.dialects.paths import JsonPath


@dataclass(frozen=True, eq=False)
class Piece:
    """Some values of a body that stay or go together, such as a call and its result."""

    label: str
    """These words name the piece in a sentence."""
    paths: tuple[JsonPath, ...]
    """The first of these is the one to point at."""
    names: tuple[str, ...] = ()
    """An error that has one of these words may be about this piece."""
    stand_in: Any = None
    """If there is one, it takes the place of the values, which cannot simply go."""
    refers_to: tuple[JsonPath, ...] = ()
    """The piece may matter only because it refers to something at one of these paths."""


def make_field_pieces(path: JsonPath, keys: Iterable[str], kind: str) -> list[Piece]:
    """Make a piece of each of some keys of the object at a path."""
    return [Piece(f"the {kind} `{key}`", ((*path, key),), (key,)) for key in keys]
