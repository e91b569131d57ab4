"""Keeps what has been worked out from a schema or a tool, neither of which can be hashed."""

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Generic, TypeVar

_Argument = TypeVar("_Argument")
_Value = TypeVar("_Value")

_MAX_KEPT_VALUES = 2048


class _Identity(Generic[_Argument]):
    """Holding the object keeps another from taking its id."""

    def __init__(self, held: _Argument) -> None:
        self.held = held

    def __hash__(self) -> int:
        return id(self.held)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and other.held is self.held


def cache_by_identity(function: Callable[[_Argument], _Value]) -> Callable[[_Argument], _Value]:
    """Cache a pure function. Neither its argument nor its value may be changed afterwards."""

    @lru_cache(maxsize=_MAX_KEPT_VALUES)
    def call(identity: _Identity[_Argument]) -> _Value:
        return function(identity.held)

    @wraps(function)
    def cached(argument: _Argument) -> _Value:
        return call(_Identity(argument))

    return cached
