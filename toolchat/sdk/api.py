"""The `@tool` decorator, and the values that a tool can return or raise.

Nothing heavy is imported here, so a plugin is cheap to import and to test.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from types import FrameType
from typing import Any, Literal, SupportsFloat, TypeVar, get_args, overload

from toolchat.sdk.marking import Origin, can_be_marked, make_stand_in

Effect = Literal["read", "write", "irreversible"]
Function = TypeVar("Function")

# The attribute in which `@tool` leaves its Declaration on a function.
DECLARATION_ATTRIBUTE = "__toolchat__"

# Where a server has no custom tools, one is sent as a function with this single parameter.
CUSTOM_INPUT = "input"


class ToolError(Exception):
    """Raise this for an expected failure. The model reads `[error]` and the message."""


@dataclass(frozen=True)
class Image:
    """A picture that a tool returns."""

    data: bytes
    media_type: str


@dataclass(frozen=True)
class File:
    """A document, such as a PDF, that a tool returns."""

    data: bytes
    media_type: str
    name: str = "file"


@dataclass(frozen=True)
class Preview:
    """What a call would do, for the approval dialog. `note` stays in view above the text."""

    text: str
    language: str = "text"
    note: str = ""


@dataclass(frozen=True)
class Grammar:
    """The language that a custom tool's input must be in."""

    syntax: Literal["lark", "regex"]
    definition: str


def regex(pattern: str) -> Grammar:
    """Describe the input of a custom tool as one regular expression, in Rust's syntax."""
    return Grammar("regex", pattern)


def lark(grammar: str) -> Grammar:
    """Describe the input of a custom tool as a Lark grammar with a `start` rule."""
    return Grammar("lark", grammar)


@dataclass(frozen=True, kw_only=True)
class Declaration:
    """The arguments that were given to `@tool`."""

    effect: Effect = "irreversible"
    timeout: float = 120.0
    defer: bool = False
    repeatable: bool = False
    custom: bool = False
    grammar: Grammar | None = None
    preview: Callable[..., Any] | None = None
    origin: Origin = field(default_factory=Origin)


# A host listens here for each target and its declaration, so that none is lost without a word.
listeners: list[Callable[[Any, Declaration], None]] = []


@overload
def tool(function: Function, /) -> Function: ...


@overload
def tool(
    *,
    effect: Effect = "irreversible",
    timeout: float = 120,
    defer: bool = False,
    repeatable: bool = False,
    freeform: bool = False,
    grammar: Grammar | None = None,
    preview: Callable[..., Any] | None = None,
) -> Callable[[Function], Function]: ...


def tool(
    function: object = None,
    /,
    *,
    effect: Effect = "irreversible",
    timeout: float = 120,
    defer: bool = False,
    repeatable: bool = False,
    freeform: bool = False,
    grammar: Grammar | None = None,
    preview: Callable[..., Any] | None = None,
) -> Any:
    """Offer a callable or a framework's tool to the model. The result works as the original did."""
    if isinstance(function, str | int | float):
        raise TypeError(f"tool takes keyword arguments, as in @tool(effect={function!r})")
    if effect not in get_args(Effect):
        raise ValueError(f'effect must be "read", "write" or "irreversible", not {effect!r}')
    if not isinstance(timeout, SupportsFloat) or not float(timeout) > 0:
        raise ValueError(f"timeout must be a positive number of seconds, not {timeout!r}")
    if grammar is not None and not isinstance(grammar, Grammar):
        raise TypeError("grammar must be made by regex(...) or lark(...)")
    if preview is not None and not callable(preview):
        raise TypeError(f"preview must be a function, not {preview!r}")

    declaration = Declaration(
        effect=effect,
        timeout=float(timeout),
        defer=_to_flag("defer", defer),
        repeatable=_to_flag("repeatable", repeatable),
        custom=_to_flag("freeform", freeform) or grammar is not None,
        grammar=grammar,
        preview=preview,
    )

    def declare(target: Any) -> Any:
        return _mark(target, declaration, sys._getframe(1))  # noqa: SLF001 (It is documented.)

    if function is None:
        return declare
    return _mark(function, declaration, sys._getframe(1))  # noqa: SLF001 (It is documented.)


def _mark(target: Any, declaration: Declaration, caller: FrameType) -> Any:
    declaration = replace(declaration, origin=Origin.of_frame(caller))
    for listener in listeners:
        listener(target, declaration)
    # A second mark goes on a copy, so that it cannot change the effect of the first tool.
    if can_be_marked(target) and DECLARATION_ATTRIBUTE not in vars(target):
        setattr(target, DECLARATION_ATTRIBUTE, declaration)
        return target
    marked = make_stand_in(target)
    if marked is None:  # The host will name it.
        return target
    vars(marked)[DECLARATION_ATTRIBUTE] = declaration  # A framework's class may be frozen.
    return marked


def _to_flag(name: str, value: object) -> bool:
    if isinstance(value, str):  # "false" would count as true.
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)
