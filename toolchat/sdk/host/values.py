"""Writes validated values as plain JSON data, for the rules and the approval dialog.

pydantic's own serializers will not do: a model can exclude a field, rename it, or mask its value.
"""

import dataclasses
import json
import typing
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from enum import Enum
from pathlib import Path
from typing import Any

from pydantic import BaseModel, RootModel
from pydantic_core import to_jsonable_python

# This stands for a default that differs each time, such as a new id or the present time.
MADE_WHEN_RUN = "(made when the call runs)"

COLLECTIONS = (list, tuple, deque, set, frozenset)


@dataclasses.dataclass(frozen=True)
class Member:
    """One field of a pydantic model or a dataclass."""

    attribute: str
    wire_name: str
    hint: Any
    value: Any
    is_default: bool
    make_default: Callable[[], Any] | None


def list_members(value: object) -> list[Member] | None:
    """Return None for anything but a model or a dataclass."""
    if isinstance(value, BaseModel):
        return list(_model_members(value))
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return list(_dataclass_members(value))
    return None


def _model_members(model: BaseModel) -> Iterator[Member]:
    for name, field in type(model).model_fields.items():
        wire_name = field.validation_alias if isinstance(field.validation_alias, str) else name
        factory: Any = None if field.default_factory_takes_validated_data else field.default_factory
        yield Member(
            attribute=name,
            wire_name=wire_name,
            hint=field.rebuild_annotation(),
            value=vars(model).get(name),
            is_default=name not in model.model_fields_set,
            make_default=factory,
        )
    for name, value in (model.model_extra or {}).items():
        yield Member(name, name, Any, value, is_default=False, make_default=None)


def _dataclass_members(instance: Any) -> Iterator[Member]:
    try:
        hints = typing.get_type_hints(type(instance), include_extras=True)
    except NameError:  # The annotations are strings, and name a type that is local to a function.
        hints = {}
    for field in dataclasses.fields(instance):
        value = getattr(instance, field.name, None)
        # A dataclass does not remember which of its fields were given.
        is_default = value is field.default
        if field.default_factory is not dataclasses.MISSING:
            is_default = value == field.default_factory()
        hint = hints.get(field.name, field.type)
        yield Member(field.name, field.name, hint, value, is_default, make_default=None)


class PlainWriter:
    """Gives equal values one spelling. It raises ValueError for an object that has none."""

    def __init__(self, names_of_paths: Mapping[Path, str]) -> None:
        self._names_of_paths = names_of_paths

    def write_member(self, member: Member) -> Any:
        if not member.is_default:
            return self.write(member.value)
        if _is_secret(member.value):  # The plugin's own secret is not for the screen.
            return str(member.value)
        plain = self.write(member.value)
        if member.make_default is not None and _differs_each_time(member.make_default):
            return MADE_WHEN_RUN
        return plain

    def write(self, value: Any) -> Any:
        if isinstance(value, RootModel):
            return self.write(value.root)
        members = list_members(value)
        if members is not None:
            return {member.wire_name: self.write_member(member) for member in members}
        if isinstance(value, Mapping):
            return {self._write_key(key): self.write(item) for key, item in value.items()}
        if isinstance(value, set | frozenset):
            return sorted(map(self.write, value), key=json.dumps)
        if isinstance(value, COLLECTIONS):
            return [self.write(item) for item in value]
        return self._write_scalar(value)

    def _write_key(self, key: object) -> str:
        plain = self.write(key)
        return plain if isinstance(plain, str) else json.dumps(plain)

    def _write_scalar(self, value: Any) -> Any:
        if isinstance(value, Enum):
            return self.write(value.value)
        if _is_secret(value):
            return self.write(value.get_secret_value())
        if isinstance(value, Path):
            return self._names_of_paths.get(value, str(value))
        if isinstance(value, bytes):
            return value.decode(errors="backslashreplace")
        if isinstance(value, Decimal) and value.is_finite():
            is_exact_as_float = Decimal(repr(float(value))) == value
            return float(value) if is_exact_as_float else str(value)
        return to_jsonable_python(value)


def _is_secret(value: object) -> bool:
    return hasattr(value, "get_secret_value")


def _differs_each_time(factory: Callable[[], Any]) -> bool:
    if isinstance(factory, type):  # A model's own fields are each looked at in turn.
        return False
    first = factory()
    second = factory()
    return bool(first != second)
