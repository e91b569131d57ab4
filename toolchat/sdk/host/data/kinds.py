"""What the converters of results share."""

from collections.abc import Iterable
from functools import lru_cache

# A table or an array with more cells could not fit in a result.
MAX_CELLS = 1_000_000
# An iterator may be endless, so it is read no further than this.
MAX_ITEMS = 100_000

RETURN_DATA = "Return a dict, a list, a dataclass or a pydantic model"
RETURN_LESS = "Return a part or a summary"


class NotDataError(Exception):
    """A part of a result cannot be written. Its place is added as the error rises."""

    def __init__(self, value: object, problem: str, advice: str) -> None:
        super().__init__(problem)
        self.kind = type(value)
        self.problem = problem
        self.advice = advice
        self.steps: list[object] = []
        """These are the keys and indexes that lead to the part, the innermost first."""


def list_names(kind: type) -> tuple[str, ...]:
    """Name a class and its bases by their packages, as in `pandas.DataFrame`."""
    return _name_classes(kind.__mro__)


@lru_cache(maxsize=1024)
def _name_classes(classes: tuple[type, ...]) -> tuple[str, ...]:
    return tuple(f"{str(each.__module__).partition('.')[0]}.{each.__name__}" for each in classes)


def check_size(value: object, cells: int) -> None:
    if cells > MAX_CELLS:
        problem = f"has {cells:,} values, past the limit of {MAX_CELLS:,}"
        raise NotDataError(value, problem, RETURN_LESS)


def make_unique(names: Iterable[str]) -> list[str]:
    """Number the names that repeat, as in `id` and `id.1`, so that no value hides another."""
    names = list(names)
    taken = set(names)
    if len(taken) == len(names):
        return names
    repeats: dict[str, int] = {}
    unique = []
    for name in names:
        numbered = name
        if name in repeats:
            while numbered in taken:
                repeats[name] += 1
                numbered = f"{name}.{repeats[name]}"
            taken.add(numbered)
        repeats.setdefault(name, 0)
        unique.append(numbered)
    return unique
