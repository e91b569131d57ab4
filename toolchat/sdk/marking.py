"""Gives `@tool` a stand-in for a callable that cannot carry the mark itself."""

import copy
import functools
import sys
from dataclasses import dataclass
from types import FrameType, FunctionType
from typing import Any

from toolchat.sdk.frameworks import find_kind

# The copy of a framework's tool has the tool itself in this attribute.
ORIGINAL_ATTRIBUTE = "__toolchat_original__"

METHOD_MAKERS = (classmethod, functools.partialmethod, functools.singledispatchmethod)
_CACHED_FUNCTION = type(functools.cache(len))


@dataclass(frozen=True)
class Origin:
    """Where `tool` was applied."""

    module: str = ""
    file: str = ""
    line: int = 0

    @classmethod
    def of_frame(cls, frame: FrameType) -> "Origin":
        """A helper may apply it, so look for the module that is being imported."""
        while frame.f_code.co_name != "<module>" and frame.f_back is not None:
            frame = frame.f_back
        return cls(frame.f_globals.get("__name__", ""), frame.f_code.co_filename, frame.f_lineno)


class Marked:
    """Stands for a bound method, a builtin or any other callable, and can carry a mark."""

    def __init__(self, target: Any) -> None:
        self.__wrapped__ = target
        self.__doc__ = target.__doc__

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.__wrapped__(*args, **kwargs)

    def __get__(self, instance: object, owner: type | None = None) -> "Marked":
        bind = getattr(type(self.__wrapped__), "__get__", None)
        if bind is None:
            return self
        bound = copy.copy(self)
        bound.__wrapped__ = bind(self.__wrapped__, instance, owner)
        bound.__doc__ = bound.__wrapped__.__doc__
        return bound

    def __getattr__(self, name: str) -> Any:
        if name in ("__wrapped__", "__setstate__"):  # A copy asks before it has any attribute.
            raise AttributeError(name)
        return getattr(self.__wrapped__, name)

    def __repr__(self) -> str:
        return f"tool({self.__wrapped__!r})"


def can_be_marked(target: Any) -> bool:
    """Tell whether this is a function, or a class that its module has yet to name."""
    if isinstance(target, type):
        return getattr(sys.modules.get(target.__module__), target.__name__, None) is not target
    return type(target) in (FunctionType, _CACHED_FUNCTION)


def make_stand_in(target: Any) -> Any:
    """Return a new object that works wherever the target does, or None if it is no callable."""
    if find_kind(type(target)) is not None:
        twin = copy.copy(target)
        vars(twin).setdefault(ORIGINAL_ATTRIBUTE, target)
        return twin
    if type(target) is FunctionType:
        return _copy_function(target)
    if callable(target) or isinstance(target, METHOD_MAKERS):
        return Marked(target)
    return None


def _copy_function(function: FunctionType) -> Any:
    twin = FunctionType(
        function.__code__,
        function.__globals__,
        argdefs=function.__defaults__,
        closure=function.__closure__,
    )
    twin.__kwdefaults__ = function.__kwdefaults__
    return functools.update_wrapper(twin, function)
