"""Writes validated values as plain JSON data, for the rules and the approval dialog.

pydantic's own serializers will not do: a model can exclude a field, rename it, or mask its value.
"""

import dataclasses
from collections import deque
from collections.abc import Callable, Container, Iterator, Mapping
from decimal import Decimal
from enum import Enum
from pathlib import Path
from typing import Any

from pydantic import BaseModel, RootModel
from pydantic_core import PydanticUndefined, to_jsonable_python

from toolchat.sdk.exact_json import WrittenFloat, write_json
from toolchat.sdk.host.digits import write_decimal
from toolchat.sdk.host.hint_parts import list_class_hints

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
    was_given: bool | None
    """A dataclass does not remember this, so there it is None."""
    default: Any = PydanticUndefined
    make_default: Callable[[], Any] | None = None

    def find_default(self) -> Any:
        """Return PydanticUndefined if there is none."""
        if self.make_default is not None:
            return self.make_default()
        return self.default

    @property
    def may_be_unvalidated(self) -> bool:
        if self.was_given is None:
            return bool(self.value == self.find_default())
        return not self.was_given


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
        # From pydantic 2.10 on, a factory may take the other fields.
        takes_data = getattr(field, "default_factory_takes_validated_data", False)
        factory: Any = None if takes_data else field.default_factory
        yield Member(
            attribute=name,
            wire_name=wire_name,
            hint=field.rebuild_annotation(),
            value=vars(model).get(name),
            was_given=name in model.model_fields_set,
            default=field.default,
            make_default=factory,
        )
    for name, value in (model.model_extra or {}).items():
        yield Member(name, name, Any, value, was_given=True)


def _dataclass_members(instance: Any) -> Iterator[Member]:
    try:
        hints = list_class_hints(type(instance))
    except TypeError:  # The annotations are strings, and name a type that is local to a function.
        hints = {}
    for field in dataclasses.fields(instance):
        factory = field.default_factory
        yield Member(
            attribute=field.name,
            wire_name=field.name,
            hint=hints.get(field.name, field.type),
            value=getattr(instance, field.name, None),
            was_given=None,
            default=PydanticUndefined if field.default is dataclasses.MISSING else field.default,
            make_default=None if factory is dataclasses.MISSING else factory,
        )


class PlainWriter:
    """Gives equal values one spelling. It raises ValueError for an object that has none."""

    def __init__(
        self,
        names_of_paths: Mapping[Path, str],
        written_keys: Container[str],
        *,
        with_defaults: bool,
    ) -> None:
        """`written_keys` are the keys that the model wrote, at any depth."""
        self._names_of_paths = names_of_paths
        self._written_keys = written_keys
        self._with_defaults = with_defaults

    def keeps(self, member: Member) -> bool:
        if self._with_defaults:
            return True
        if member.was_given is False or self._is_made_when_run(member):
            return False
        default = member.find_default()
        if default is PydanticUndefined:
            return True
        # To Python, True equals 1.
        is_same_kind = isinstance(default, bool) == isinstance(member.value, bool)
        return not (is_same_kind and self._equal(member.value, default))

    def write_member(self, member: Member) -> Any:
        if member.was_given is False and _is_secret(member.value):
            return str(member.value)  # The plugin's own secret is not for the screen.
        if self._is_made_when_run(member):
            return MADE_WHEN_RUN
        return self.write(member.value)

    def _equal(self, value: object, default: object) -> bool:
        """Compare the spellings, since a default is not validated and may have another type."""
        whole = PlainWriter(self._names_of_paths, self._written_keys, with_defaults=True)
        return bool(whole.write(value) == whole.write(default))

    def _is_made_when_run(self, member: Member) -> bool:
        was_given = member.was_given
        if was_given is None:
            was_given = member.wire_name in self._written_keys
        factory = member.make_default
        # If the factory is a model, its own fields are each looked at in turn.
        if was_given or factory is None or isinstance(factory, type):
            return False
        first = factory()
        second = factory()
        return bool(first != second)

    def write(self, value: Any) -> Any:
        if isinstance(value, RootModel):
            return self.write(value.root)
        members = list_members(value)
        if members is not None:
            kept = filter(self.keeps, members)
            return {member.wire_name: self.write_member(member) for member in kept}
        if isinstance(value, Mapping):
            return {self._write_key(key): self.write(item) for key, item in value.items()}
        if isinstance(value, set | frozenset):
            return sorted(map(self.write, value), key=write_json)
        if isinstance(value, COLLECTIONS):
            return [self.write(item) for item in value]
        return self._write_scalar(value)

    def _write_key(self, key: object) -> str:
        plain = self.write(key)
        return plain if isinstance(plain, str) else write_json(plain)

    def _write_scalar(self, value: Any) -> Any:
        if isinstance(value, Enum):
            return self.write(value.value)
        if _is_secret(value):
            return self.write(value.get_secret_value())
        if isinstance(value, Path):
            return self._names_of_paths.get(value, str(value))
        if isinstance(value, bytes):
            return value.decode(errors="backslashreplace")
        if isinstance(value, Decimal):
            return write_decimal(value)
        if isinstance(value, WrittenFloat):
            return value
        return to_jsonable_python(value)


def _is_secret(value: object) -> bool:
    return hasattr(value, "get_secret_value")
