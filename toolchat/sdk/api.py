"""The `@tool` decorator, and the values that a tool can return or raise.

Nothing heavy is imported here, so a plugin is cheap to import and to test.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, SupportsFloat, TypeVar, get_args, overload

Effect = Literal["read", "write", "irreversible"]
Function = TypeVar("Function", bound=Callable[..., Any])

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

    effect: Effect
    timeout: float
    defer: bool
    repeatable: bool
    custom: bool
    grammar: Grammar | None
    preview: Callable[..., Any] | None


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
    function: Callable[..., Any] | None = None,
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
    """Offer a function to the model. It stays an ordinary callable."""
    if function is not None and not callable(function):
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

    def declare(target: Function) -> Function:
        setattr(target, DECLARATION_ATTRIBUTE, declaration)
        return target

    if function is None:
        return declare
    return declare(function)


def _to_flag(name: str, value: object) -> bool:
    if isinstance(value, str):  # "false" would count as true.
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)
