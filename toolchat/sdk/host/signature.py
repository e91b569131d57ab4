"""Reads which values a callable takes, and passes them in the way that it wants."""

import functools
import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from inspect import Parameter
from types import FunctionType
from typing import Annotated, Any, get_args, get_origin

from pydantic import AfterValidator, TypeAdapter
from pydantic.errors import PydanticUserError
from pydantic.fields import FieldInfo

from toolchat.sdk.context import Context
from toolchat.sdk.frameworks import is_instance
from toolchat.sdk.host.hint_parts import has_fields, has_resource, list_choices, list_parts
from toolchat.sdk.host.hints import HintResolver, Scope
from toolchat.sdk.host.layers import find_source, list_layers

_VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
_PASSED_ON = ("args", "kwargs", "kw", "kwds")


class _LeftOut:
    def __repr__(self) -> str:
        return "(not given)"


# This is the default of a key that an unpacked TypedDict does not require.
LEFT_OUT = _LeftOut()


@dataclass(frozen=True)
class Input:
    """One value that the model gives."""

    name: str
    hint: Any
    default: Any = Parameter.empty


class Signature:
    """The parameters of a callable. Creating one raises TypeError if they do not suit a tool."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.inputs: list[Input] = []
        self.context_names: list[str] = []
        """toolchat fills these parameters in."""
        self.fixed: dict[str, Any] = {}
        """A `partial` has set these keywords, so the model cannot."""
        layers = list_layers(function)
        for layer in reversed(layers):
            if isinstance(layer, functools.partial):
                self.fixed |= layer.keywords

        self._parameters = [each for each in _read(function) if each.name not in self.fixed]
        _check_is_usable(self._parameters, find_source(function))
        has_rest = any(each.kind is each.VAR_POSITIONAL for each in self._parameters)
        self._prefers_positions = has_rest or any(map(_needs_positions, layers))
        self._resolver = HintResolver()
        self.remarks = self._resolver.remarks
        self._scope = find_scope(function)
        self._rest_of_keywords: str | None = None
        for parameter in self._parameters:
            try:
                self._add(parameter)
            except Exception as error:
                raise TypeError(f"the parameter {parameter.name}: {error}") from error

    def arrange(self, values: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        """Return the positional and the keyword arguments for these values."""
        keywords = {name: value for name, value in values.items() if value is not LEFT_OUT}
        positional = []
        for each in self._parameters:
            may_be_positional = each.kind is each.POSITIONAL_OR_KEYWORD and self._prefers_positions
            if each.kind is each.POSITIONAL_ONLY or may_be_positional:
                positional.append(keywords.pop(each.name, each.default))
            elif each.kind is each.VAR_POSITIONAL:
                positional += keywords.pop(each.name, ())
        if self._rest_of_keywords is not None:
            rest = keywords.pop(self._rest_of_keywords)
            keywords |= rest
        return positional, keywords

    def _add(self, parameter: Parameter) -> None:
        hint = Any
        if parameter.annotation is not parameter.empty:
            hint = self._resolver.resolve(parameter.annotation, self._scope)
        if parameter.kind not in _VARIADIC:
            self._add_named(parameter.name, hint, parameter.default)
        elif hint in (Any, object) and self._is_only_passed_on(parameter):
            return
        elif parameter.kind is parameter.VAR_POSITIONAL:
            is_unpacked = _is_unpacked(hint)
            items = get_args(hint)[0] if is_unpacked else list[hint]  # type: ignore[valid-type]
            self.inputs.append(Input(parameter.name, items, parameter.empty if is_unpacked else []))
        elif _is_unpacked(hint):
            self._add_keys(get_args(hint)[0])
        else:
            self._rest_of_keywords = parameter.name
            rest = Annotated[dict[str, hint], AfterValidator(self._check_keys)]  # type: ignore[valid-type]
            self.inputs.append(Input(parameter.name, rest, {}))

    def _add_named(self, name: str, hint: Any, default: Any) -> None:
        if any(is_instance(each, "fastapi", "Depends") for each in (default, *list_parts(hint))):
            raise TypeError(
                "only FastAPI can fill it in; call this from a def that makes the value"
            )
        if Context in list_choices(hint):
            self.context_names.append(name)
            return
        has_default = default is not Parameter.empty and not isinstance(default, FieldInfo)
        if not (has_default and _is_opaque(hint)):
            self.inputs.append(Input(name, hint, default))

    def _add_keys(self, typed_dict: Any) -> None:
        for name, qualified in typed_dict.__annotations__.items():
            default = Parameter.empty if name in typed_dict.__required_keys__ else LEFT_OUT
            if name not in self.fixed:
                self._add_named(name, get_args(qualified)[0], default)

    def _is_only_passed_on(self, parameter: Parameter) -> bool:
        """The model could not know what to put in such a parameter, unless it is the only one."""
        is_alone = len(self._parameters) == 1 and not self.fixed
        is_ignored = parameter.name.startswith("_")
        return is_ignored or (parameter.name in _PASSED_ON and not is_alone)

    def _check_keys(self, keywords: dict[str, Any]) -> dict[str, Any]:
        named = [each.name for each in self._parameters if each.kind not in _VARIADIC]
        for key in (*named, *self.fixed):
            if key in keywords:
                raise ValueError(f"{key} cannot be given here")
        return keywords


def _read(function: Callable[..., Any]) -> list[Parameter]:
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError:
        raise TypeError("Python cannot tell its parameters; call it from a def of yours") from None
    if _still_lists_self(function):
        del parameters[0]
    if type(function) is not FunctionType:
        return parameters
    return [each.replace(annotation=_find_annotation(function, each)) for each in parameters]


def _find_annotation(function: FunctionType, parameter: Parameter) -> Any:
    """A decorator or a factory may have set annotations that the signature does not have."""
    if getattr(function, "__no_type_check__", False):
        return parameter.empty
    return function.__annotations__.get(parameter.name, parameter.annotation)


def _still_lists_self(function: Callable[..., Any]) -> bool:
    """A singledispatchmethod has the signature of its unbound function."""
    method = getattr(getattr(function, "register", None), "__self__", None)
    is_dispatcher = isinstance(method, functools.singledispatchmethod)
    return is_dispatcher and not isinstance(getattr(method, "func", None), staticmethod)


def _check_is_usable(parameters: list[Parameter], source: FunctionType | None) -> None:
    if not parameters or source is None:
        return
    owner = source.__qualname__.rpartition(".")[0]
    if parameters[0].name == "self" and owner and not owner.endswith("<locals>"):
        raise TypeError(f"it is a method with no object; use {owner}().{source.__name__}")
    takes_anything = tuple(each.kind for each in parameters) == _VARIADIC
    is_untyped = all(each.annotation in (each.empty, Any, "Any") for each in parameters)
    if takes_anything and is_untyped and all(each.name in _PASSED_ON for each in parameters):
        raise TypeError(
            "it takes only *args and **kwargs; if a decorator hides its parameters, "
            "use functools.wraps there"
        )


def _needs_positions(layer: object) -> bool:
    """Tell whether a wrapper dispatches on its first argument, or takes no keywords."""
    if type(layer) is not FunctionType:
        return False
    flags = layer.__code__.co_flags
    takes_no_keywords = flags & inspect.CO_VARARGS and not flags & inspect.CO_VARKEYWORDS
    is_dispatcher = layer.__globals__ is vars(functools) and "register" in vars(layer)
    return bool(takes_no_keywords) or is_dispatcher


def find_scope(function: Callable[..., Any]) -> Scope:
    source = find_source(function)
    if source is None:
        module = sys.modules.get(getattr(function, "__module__", None) or "builtins")
        return Scope(vars(module) if module else {})

    names: dict[str, Any] = {}
    owner = source.__globals__.get(source.__qualname__.partition(".")[0])
    if "." in source.__qualname__ and isinstance(owner, type):
        names |= {name: each for name, each in vars(owner).items() if isinstance(each, type)}
        names |= {each.__name__: each for each in getattr(owner, "__type_params__", ())}
    for name, cell in zip(source.__code__.co_freevars, source.__closure__ or (), strict=True):
        with suppress(ValueError):  # The cell is empty.
            names[name] = cell.cell_contents
    names |= {each.__name__: each for each in getattr(source, "__type_params__", ())}
    return Scope(source.__globals__, names)


def _is_unpacked(hint: Any) -> bool:
    return getattr(get_origin(hint), "_name", None) == "Unpack"


def _is_opaque(hint: Any) -> bool:
    """Tell whether this is a client, a callback or the like, which JSON cannot stand for."""
    parts = list(list_parts(hint))
    if has_resource(hint) or any(map(has_fields, parts)):
        return False
    # Metadata may say how to make such an object from JSON.
    if any(map(_has_own_schema, parts)):
        return False
    choices = list_choices(hint)
    return bool(choices) and not any(map(_has_json_form, choices))


def _has_own_schema(part: object) -> bool:
    return hasattr(part, "__get_pydantic_core_schema__")


def _has_json_form(hint: Any) -> bool:
    if hint in (str, int, float, bool, Any):  # This spares most parameters the slow way.
        return True
    try:
        TypeAdapter(hint).json_schema()
    except PydanticUserError:
        return False
    return True
