"""What the host needs to know of a tool, whoever has defined it."""

import dis
import inspect
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from types import CodeType
from typing import Any

from toolchat.sdk.api import Declaration, ToolError
from toolchat.sdk.host.hint_parts import has_resource
from toolchat.sdk.host.hints import HintResolver
from toolchat.sdk.host.layers import find_source
from toolchat.sdk.host.signature import find_scope

Work = Callable[[], Any]

_ALLOWS_NONE = re.compile(r"^(typing\.)?((Any|object|None|NoneType)\]|Optional\[)|\| None\]$")


def _do(work: Work) -> Any:
    return work()


@dataclass(frozen=True, kw_only=True)
class Adapter:
    function: Callable[..., Any]
    """Its signature has the parameters that are left to fill in."""
    source: object
    """This is the developer's own function, which has a place, a docstring and perhaps a mark."""
    call: Callable[..., Any] | None = None
    """If there is one, this is called in place of `function`, with the same arguments."""
    complete: Callable[[Work], Any] = _do
    """This makes the call, and turns the framework's results and failures into toolchat's."""
    description: str | None = None
    schema: dict[str, Any] | None = None
    is_typed: bool = True
    """Otherwise only the schema says what it takes, and the arguments come as keywords."""
    is_flat: bool = False
    """The fields of the function's one parameter are the tool's parameters."""
    declaration: Declaration = field(default_factory=Declaration)
    """This counts if `tool` has not marked it."""


def declare_timeout(seconds: float | None) -> Declaration:
    return Declaration(timeout=float(seconds)) if seconds else Declaration()


def refuse_agent_checks(tool: object, *attributes: str) -> None:
    """A tool must not run without a check that its developer has put in front of it."""
    for attribute in attributes:
        if getattr(tool, attribute, None):
            raise TypeError(f"it has {attribute}, which only its agent can run")


def list_marked_parameters(function: Any) -> list[str]:
    """Name the parameters whose types rules must see."""
    source = find_source(function)
    names = []
    for name, annotation in inspect.get_annotations(source).items() if source else ():
        if name != "return" and has_resource(_try_to_resolve(annotation, function)):
            names.append(name)
    return names


def refuse_marked_parameters(names: list[str]) -> None:
    if names:
        raise TypeError(f"rules could not see {names[0]}, since the tool's schema hides its type")


def _try_to_resolve(annotation: object, function: Any) -> Any:
    try:
        return HintResolver().resolve(annotation, find_scope(function))
    except TypeError:  # The framework has its schema from elsewhere. Ours can always be imported.
        return Any


def create_call_id() -> str:
    return f"call_{os.urandom(12).hex()}"


class AgentContext:
    """Stands in for the context of a run, and fails clearly for what only an agent has."""

    def __init__(self, tool_name: str, known: dict[str, Any]) -> None:
        self.tool_name = tool_name
        self.tool_call_id = create_call_id()
        vars(self).update(known)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        raise ToolError(f"this tool needs its context's {name}, which only its agent can give")


def bind_context(
    function: Callable[..., Any], tool_name: str, holder: str
) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """Return an Adapter's `function` and `call`. The context has dependencies in `holder`."""
    first = next(iter(inspect.signature(function).parameters.values()))
    known: dict[str, Any] = {"retry": 0}
    if _may_be_none(first.annotation):
        known[holder] = None
    elif (source := find_source(function)) and _reads(source.__code__, first.name, holder):
        raise TypeError(f"it needs {first.name}.{holder}, which only its agent can give")

    def call(*args: Any, **kwargs: Any) -> Any:
        return function(AgentContext(tool_name, known), *args, **kwargs)

    return partial(function, None), call


def _may_be_none(context_annotation: object) -> bool:
    """Tell from its text, since the type of the dependencies is often only for type checkers."""
    dependencies = str(context_annotation).partition("[")[2]
    return not dependencies or bool(_ALLOWS_NONE.search(dependencies))


def _reads(code: CodeType, variable: str, attribute: str) -> bool:
    for before, after in pairwise(dis.get_instructions(code)):
        if before.argval == variable and after.argval == attribute:
            return True
    return False
