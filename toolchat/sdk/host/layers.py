"""Looks through decorators, partials and methods, and runs no code of the objects that it meets."""

import inspect
from functools import partial
from types import FunctionType, MethodType
from typing import Any

from toolchat.sdk.api import DECLARATION_ATTRIBUTE, Declaration

# Only a wrapper that wraps itself comes near this.
_MAX_LAYERS = 50


def list_layers(value: object) -> list[Any]:
    """List a callable, what that calls, and so on down to the function that does the work."""
    layers: list[Any] = []
    while value is not None and len(layers) < _MAX_LAYERS:
        layers.append(value)
        value = _find_inner(value)
    return layers


def _find_inner(value: Any) -> object:
    kind = type(value)
    if kind in (MethodType, staticmethod, classmethod):
        return value.__func__
    if issubclass(kind, partial):
        return value.func
    if issubclass(kind, type):
        return _find_function(value, "__init__")
    wrapped = inspect.getattr_static(value, "__wrapped__", None)
    if callable(wrapped):
        return wrapped
    if kind is FunctionType:
        # A partialmethod that was looked up on its class hides in this attribute.
        method = vars(value).get("_partialmethod") or vars(value).get("__partialmethod__")
        return method and method.func
    return _find_function(kind, "__call__")


def _find_function(owner: type, name: str) -> object:
    for base in owner.__mro__:
        if name in vars(base):
            method = vars(base)[name]
            return None if inspect.ismethoddescriptor(method) and not _wraps(method) else method
    return None


def _wraps(value: object) -> bool:
    return inspect.getattr_static(value, "__wrapped__", None) is not None


def list_declarations(value: object) -> list[Declaration]:
    """List the marks on a callable's layers. The first is the outermost, and counts."""
    marks = [
        inspect.getattr_static(each, DECLARATION_ATTRIBUTE, None) for each in list_layers(value)
    ]
    return [mark for mark in marks if type(mark) is Declaration]


def find_source(value: object) -> FunctionType | None:
    """Return the innermost function, which has the annotations. A builtin has none."""
    functions = [layer for layer in list_layers(value) if type(layer) is FunctionType]
    return functions[-1] if functions else None


def find_place(value: object) -> tuple[str, int] | None:
    source = find_source(value)
    if source is None:
        return None
    return source.__code__.co_filename, source.__code__.co_firstlineno
