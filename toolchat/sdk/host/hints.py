"""Turns an annotation, as developers write it, into a type that every pydantic takes."""

import collections.abc
import dataclasses
import sys
import types
import typing
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import (
    Annotated,
    Any,
    ForwardRef,
    Literal,
    TypeVar,
    Union,
    get_args,
    get_origin,
)

import typing_extensions
from pydantic import BaseModel, Field
from pydantic.fields import FieldInfo
from typing_extensions import is_typeddict

from toolchat.sdk.host.guarded_imports import Globals, retry_with_imports
from toolchat.sdk.host.hint_parts import (
    find_alias_value,
    has_resource,
    is_alias,
    is_named_tuple,
    list_class_hints,
    list_modules,
    list_parts,
)

_QUALIFIERS = ("Required", "NotRequired", "ReadOnly")
_NOT_COPIED = ("__dict__", "__weakref__", "__parameters__", "__type_params__")


@dataclass(frozen=True)
class Scope:
    """What the names and type variables in an annotation stand for."""

    module: Globals
    names: Mapping[str, Any] = field(default_factory=dict)
    variables: Mapping[Any, Any] = field(default_factory=dict)
    open_texts: frozenset[str] = frozenset()
    """These are being evaluated, so meeting one again is recursion."""
    is_inside_class: bool = False
    """pydantic reads such an annotation for itself, and will not see what is made of it here."""


class HintResolver:
    """Resolves the annotations of one function. It raises TypeError for one that it cannot."""

    def __init__(self) -> None:
        self.remarks: set[str] = set()
        """These descriptions were made from a string or a `Doc` in `Annotated`."""
        self._typed_dicts: dict[tuple[type, str], Any] = {}
        self._prepared: set[object] = set()
        self._recursive_texts: set[str] = set()

    def resolve(self, hint: Any, scope: Scope) -> Any:
        if isinstance(hint, str | ForwardRef):
            return self._evaluate(hint, scope)
        if type(hint) is TypeVar:  # On Python 3.10, `Unpack[...]` poses as one.
            return scope.variables.get(hint, hint)
        if isinstance(hint, typing.NewType):
            return self.resolve(hint.__supertype__, scope)

        origin = get_origin(hint)
        if origin in (Literal, typing_extensions.Literal, collections.abc.Callable):
            return hint
        if origin is typing.Final:  # pydantic would take it for a class variable.
            return self.resolve(get_args(hint)[0], scope)
        if origin is Annotated:
            inner, *metadata = get_args(hint)
            return Annotated[(self.resolve(inner, scope), *self._describe(metadata))]

        arguments = tuple(self.resolve(each, scope) for each in get_args(hint))
        base = origin or hint
        if is_alias(base):
            return self._expand_alias(hint, base, arguments, scope)
        if is_typeddict(base):
            return self._copy_typed_dict(base, arguments, scope)
        if isinstance(base, type):
            self._prepare_class(base)
        return _with_arguments(hint, arguments)

    def _describe(self, metadata: list[Any]) -> list[Any]:
        """Add a plain string or a `Doc` as the description, unless a `Field` has one."""
        if any(isinstance(each, FieldInfo) and each.description for each in metadata):
            return metadata
        for each in reversed(metadata):
            words = getattr(each, "documentation", each)
            if isinstance(words, str):
                remark = " ".join(words.split())
                self.remarks.add(remark)
                return [*metadata, Field(description=remark)]
        return metadata

    def _evaluate(self, reference: str | ForwardRef, scope: Scope) -> Any:
        text = reference if isinstance(reference, str) else reference.__forward_arg__
        if text in scope.open_texts:  # As in `Json = Union[str, list["Json"]]`.
            self._recursive_texts.add(text)
            return Any
        # A TypedDict may have inherited the annotation from another module.
        home = sys.modules.get(getattr(reference, "__forward_module__", None) or "")
        module = scope.module if home is None else vars(home)
        value = retry_with_imports(partial(eval, text, module, dict(scope.names)), [module])
        inner_scope = replace(scope, module=module, open_texts=scope.open_texts | {text})
        hint = self.resolve(value, inner_scope)
        if text in self._recursive_texts and has_resource(hint):
            raise TypeError(f"rules cannot see into the recursive alias {text}; use a model")
        return hint

    def _expand_alias(self, hint: Any, alias: Any, arguments: tuple[Any, ...], scope: Scope) -> Any:
        module = list_modules(alias)[0]
        value = find_alias_value(alias)
        variables = dict(zip(alias.__type_params__, arguments, strict=False))
        inner_scope = Scope(module, {}, variables, is_inside_class=scope.is_inside_class)
        if not any(part is alias for part in list_parts(value)):
            return self.resolve(value, inner_scope)
        if alias not in self._prepared:
            self._prepared.add(alias)
            self.resolve(value, replace(inner_scope, is_inside_class=True))
        return _with_arguments(hint, arguments)

    def _copy_typed_dict(self, original: Any, arguments: tuple[Any, ...], scope: Scope) -> Any:
        """Before Python 3.12, pydantic takes only the TypedDict of typing_extensions."""
        is_refused = sys.version_info < (3, 12) and type(original).__module__ == "typing"
        if scope.is_inside_class and is_refused:
            original.__get_pydantic_core_schema__ = _SCHEMA_HOOK
        key = (original, repr(arguments))
        if key in self._typed_dicts:
            return self._typed_dicts[key]

        make: Any = typing_extensions.TypedDict
        twin = self._typed_dicts[key] = make(original.__name__, {})
        # pydantic looks for validators and settings in the class, and in its `__orig_bases__`.
        for name, value in vars(original).items():
            if name not in _NOT_COPIED and value is not _SCHEMA_HOOK:
                setattr(twin, name, value)

        inner_scope = _scope_of_class(original, arguments)
        members = {}
        required = set()
        for name, annotation in original.__annotations__.items():
            hint, qualifiers = _strip_qualifiers(self.resolve(annotation, inner_scope))
            # `__required_keys__` misses a qualifier in an annotation that is a string.
            is_usually_required = name in original.__required_keys__
            if "Required" in qualifiers or (
                is_usually_required and "NotRequired" not in qualifiers
            ):
                required.add(name)
            qualifier: Any = (
                typing_extensions.Required if name in required else typing_extensions.NotRequired
            )
            members[name] = qualifier[hint]
        twin.__annotations__ = members
        twin.__required_keys__ = frozenset(required)
        twin.__optional_keys__ = frozenset(members.keys() - required)
        return twin

    def _prepare_class(self, owner: type) -> None:
        """See to it that pydantic will find all that the annotations of a class name."""
        if owner in self._prepared:
            return
        self._prepared.add(owner)
        is_model = issubclass(owner, BaseModel)
        if getattr(owner, "__pydantic_complete__", False):
            return
        if not (is_model or dataclasses.is_dataclass(owner) or is_named_tuple(owner)):
            return
        inner_scope = replace(_scope_of_class(owner, ()), is_inside_class=True)
        for hint in list_class_hints(owner).values():
            self.resolve(hint, inner_scope)
        if issubclass(owner, BaseModel):
            owner.model_rebuild(raise_errors=False)


def _build_typed_dict_schema(source: Any, handler: Any) -> Any:
    return handler.generate_schema(HintResolver().resolve(source, Scope({})))


_SCHEMA_HOOK = staticmethod(_build_typed_dict_schema)


def _scope_of_class(owner: Any, arguments: tuple[Any, ...]) -> Scope:
    names = {each.__name__: each for each in getattr(owner, "__type_params__", ())}
    variables = dict(zip(getattr(owner, "__parameters__", ()), arguments, strict=False))
    return Scope(list_modules(owner)[0], {owner.__name__: owner, **names}, variables)


def _with_arguments(hint: Any, arguments: tuple[Any, ...]) -> Any:
    if all(new is old for new, old in zip(arguments, get_args(hint), strict=True)):
        return hint
    if isinstance(hint, types.UnionType):
        return Union[arguments]  # noqa: UP007 (The members are in a tuple.)
    if isinstance(hint, types.GenericAlias):
        return types.GenericAlias(get_origin(hint), arguments)
    origin = get_origin(hint)
    if isinstance(origin, type):
        return hint.copy_with(arguments)
    return origin[arguments if len(arguments) > 1 else arguments[0]]


def _strip_qualifiers(hint: Any) -> tuple[Any, set[str]]:
    origin = get_origin(hint)
    if origin is Annotated:
        inner, qualifiers = _strip_qualifiers(get_args(hint)[0])
        return Annotated[(inner, *hint.__metadata__)], qualifiers
    name = getattr(origin, "_name", None)
    if name in _QUALIFIERS:
        inner, qualifiers = _strip_qualifiers(get_args(hint)[0])
        return inner, qualifiers | {name}
    return hint, set()
