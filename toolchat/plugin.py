"""What a plugin declares. Nothing heavy is imported here, so a plugin is cheap to import and to test."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args, overload

from toolchat.files import is_secret, path_forbidden

Effect = Literal["read", "write", "irreversible"]
Function = TypeVar("Function", bound=Callable[..., Any])
DECLARATION = "__toolchat__"


class ToolError(Exception):
    """An expected failure. The model reads `[error]` and the message."""


@dataclass(frozen=True)
class Image:
    """A picture as a result."""

    data: bytes
    media_type: str


@dataclass(frozen=True)
class File:
    """A document, such as a PDF, as a result."""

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
    syntax: Literal["lark", "regex"]
    definition: str


def regex(pattern: str) -> Grammar:
    """The input of a custom tool, as one regular expression in Rust's syntax."""
    return Grammar("regex", pattern)


def lark(grammar: str) -> Grammar:
    """The input of a custom tool, as a Lark grammar with a `start` rule."""
    return Grammar("lark", grammar)


@dataclass(frozen=True)
class Subject:
    """Marks a parameter that rules look at. The host collects its values during validation."""

    kind: Literal["paths", "commands", "urls"]

    def __get_pydantic_core_schema__(self, source: type, handler: Callable[[type], Any]) -> Any:
        from pydantic_core import core_schema

        def collect(value: Any, info: Any) -> Any:
            collector = (info.context or {}).get(Subject)
            return collector(self.kind, value) if collector else value

        return core_schema.with_info_after_validator_function(collect, handler(source))


WorkspacePath = Annotated[Path, Subject("paths")]
ShellCommand = Annotated[str, Subject("commands")]
WebUrl = Annotated[str, Subject("urls")]


@dataclass(frozen=True, kw_only=True)
class Context:
    """What toolchat already knows. A parameter of this type is filled in, and hidden from the model."""

    workspace: Path = field(default_factory=Path.cwd)
    settings: Mapping[str, Any] = field(default_factory=dict)
    result_chars: int = 4000
    sandbox: Sequence[str] = ()
    """For a tool with a `ShellCommand`: the words to put before a command to confine it, if it can be."""
    _denied: Sequence[str] = ()
    _find_secret: Callable[[str], str] | None = None
    _report: Callable[[str], None] | None = None

    def secret(self, name: str) -> str:
        """One of this namespace's secrets, which toolchat masks from then on."""
        if self._find_secret is None:
            raise ToolError(f"the secret {name} is not set")
        return self._find_secret(name)

    def progress(self, text: str) -> None:
        """Show `text` on the call's card, in place of the previous one."""
        if self._report:
            self._report(text)

    def hidden(self, path: Path) -> bool:
        """Whether a tool that walks a folder must skip this file: secret, denied, or outside."""
        real = path.resolve()
        return (
            not real.is_relative_to(self.workspace)
            or is_secret(real.relative_to(self.workspace))
            or is_secret(Path(path.name))
            or any(path_forbidden(pattern, real, self.workspace) for pattern in self._denied)
        )


@dataclass(frozen=True)
class Declaration:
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
    if not timeout > 0:
        raise ValueError(f"timeout must be a positive number of seconds, not {timeout!r}")
    if grammar is not None and not isinstance(grammar, Grammar):
        raise TypeError("grammar must be made by regex(...) or lark(...)")
    declaration = Declaration(effect, timeout, defer, repeatable, freeform or bool(grammar), grammar, preview)

    def declare(target: Function) -> Function:
        setattr(target, DECLARATION, declaration)
        return target

    return declare(function) if function else declare
