"""Takes type hints apart."""

import dataclasses
import inspect
import sys
import types
import typing
from collections.abc import Container, Iterator
from functools import partial
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel
from typing_extensions import is_typeddict

from toolchat.sdk.host.guarded_imports import Globals, retry_with_imports
from toolchat.sdk.resources import ResourceMarker


def list_parts(hint: Any, seen: set[int] | None = None) -> Iterator[Any]:
    """Yield a hint and all that it is made of. Models and dataclasses are not entered."""
    seen = set() if seen is None else seen
    yield hint
    origin = get_origin(hint)
    if origin is Literal:
        return
    inner = list(get_args(hint))
    if origin is Annotated:
        inner = [inner[0], *(each for each in inner[1:] if not isinstance(each, str))]
    elif origin is not None:
        inner.append(origin)
    elif id(hint) not in seen:
        inner = _list_hidden_parts(hint)
        if inner:
            seen.add(id(hint))
    for part in inner:
        yield from list_parts(part, seen)


def _list_hidden_parts(hint: Any) -> list[Any]:
    if is_alias(hint):
        return [find_alias_value(hint)]
    if isinstance(hint, typing.NewType):
        return [hint.__supertype__]
    if is_typeddict(hint) or is_named_tuple(hint):
        return list(list_class_hints(hint).values())
    return []


def has_resource(hint: object) -> bool:
    """Tell whether a type is marked, or is a union, collection or TypedDict with one that is."""
    return any(isinstance(part, ResourceMarker) for part in list_parts(hint))


def list_choices(hint: Any) -> list[Any]:
    """List the members of a union but None, or the one type, without `Annotated`."""
    origin = get_origin(hint)
    if origin is Annotated:
        return list_choices(get_args(hint)[0])
    if origin in (Union, types.UnionType):
        return [choice for member in get_args(hint) for choice in list_choices(member)]
    return [] if hint in (None, types.NoneType) else [hint]


def list_class_hints(owner: type) -> dict[str, Any]:
    names = {each.__name__: each for each in getattr(owner, "__type_params__", ())}
    names[owner.__name__] = owner
    names |= {name: each for name, each in vars(owner).items() if isinstance(each, type)}
    fields = _list_field_names(owner)
    hints: dict[str, Any] = {}
    for base in reversed(owner.__mro__):
        annotations = inspect.get_annotations(base)
        of_fields = {name: each for name, each in annotations.items() if name in fields}
        hints |= _evaluate(of_fields, list_modules(base), names)
    return hints


def _list_field_names(owner: Any) -> Container[str]:
    """A class variable or a private attribute may have a type that only a type checker knows."""
    if dataclasses.is_dataclass(owner):
        return [each.name for each in dataclasses.fields(owner)]
    if issubclass(owner, BaseModel):
        return list(owner.model_fields)
    return list(owner._fields if is_named_tuple(owner) else owner.__annotations__)


def find_alias_value(alias: Any) -> Any:
    modules = list_modules(alias)
    value = retry_with_imports(lambda: alias.__value__, modules)
    names = {each.__name__: each for each in (alias, *alias.__type_params__)}
    return _evaluate({"value": value}, modules, names)["value"]


def _evaluate(
    annotations: dict[str, Any], modules: list[Globals], names: dict[str, Any]
) -> dict[str, Any]:
    holder = type("Holder", (), {"__annotations__": annotations})
    evaluate = partial(typing.get_type_hints, holder, modules[0], names, include_extras=True)
    return retry_with_imports(evaluate, modules)


def list_modules(owner: Any) -> list[Globals]:
    """List the module of a class or alias, and then those of a TypedDict's inherited keys."""
    annotations = owner.__annotations__.values() if is_typeddict(owner) else ()
    names = [owner.__module__, *(getattr(each, "__forward_module__", "") for each in annotations)]
    return [vars(sys.modules[name]) for name in names if name in sys.modules] or [{}]


def is_alias(hint: object) -> bool:
    # typing and typing_extensions each have such a class.
    return type(hint).__name__ == "TypeAliasType"


def is_named_tuple(hint: object) -> bool:
    return type(hint) is type and issubclass(hint, tuple) and hasattr(hint, "_fields")


def has_fields(hint: object) -> bool:
    is_class = isinstance(hint, type)
    return is_class and (
        is_typeddict(hint) or dataclasses.is_dataclass(hint) or hasattr(hint, "model_fields")
    )
