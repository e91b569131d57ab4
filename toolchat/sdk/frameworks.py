"""Recognises the objects of agent frameworks by their classes' names, and imports none of them."""

from typing import Literal

Kind = Literal["langchain", "agents", "pydantic-ai", "toolset", "agent", "other toolset", "hosted"]

_KINDS: dict[tuple[str, str], Kind] = {
    ("langchain_core", "BaseTool"): "langchain",
    ("agents", "FunctionTool"): "agents",
    ("agents", "AgentBase"): "agent",
    ("pydantic_ai", "Tool"): "pydantic-ai",
    ("pydantic_ai", "FunctionToolset"): "toolset",
    ("pydantic_ai", "AbstractToolset"): "other toolset",
    ("pydantic_ai", "Agent"): "agent",
}


def find_kind(value_type: type) -> Kind | None:
    """Take a type, since even `isinstance` would wake a lazy object."""
    for base in value_type.__mro__:
        name = _name_class(base)
        if name in _KINDS:
            return _KINDS[name]
        if base.__module__ == "agents.tool" and base.__name__.endswith("Tool"):
            return "hosted"
    return None


def is_instance(value: object, package: str, *class_names: str) -> bool:
    """Do as `isinstance` does, for classes that are known only by name."""
    names = set(map(_name_class, type(value).__mro__))
    return any((package, class_name) in names for class_name in class_names)


def _name_class(base: type) -> tuple[str, str]:
    return str(base.__module__).partition(".")[0], base.__name__
