"""Builds a config's dataclasses from data whose types are exactly right, as most files' are.

The first paint then need not wait for pydantic, which converts or explains all other data.
"""

from dataclasses import fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin


def build_exactly(shape: Any, data: object) -> Any:
    """Return what pydantic would make of the data, or raise ValueError if that is not plain."""
    origin = get_origin(shape)
    arguments = get_args(shape)
    if shape is Any or type(data) is shape:
        return data
    if shape is float and type(data) is int and data.bit_length() < 64:
        return float(data)
    if origin is Literal and isinstance(data, str) and data in arguments:
        return data
    if origin is list and isinstance(data, list):
        return [build_exactly(arguments[0], item) for item in data]
    if origin is dict and isinstance(data, dict):
        return {key: build_exactly(arguments[1], value) for key, value in data.items()}
    if origin in (Union, UnionType):
        return build_exactly(_choose_member(arguments, data), data)
    if isinstance(shape, type) and is_dataclass(shape) and isinstance(data, dict):
        return _build_dataclass(shape, data)
    raise ValueError("the data has another type")


def _choose_member(members: tuple[Any, ...], data: object) -> Any:
    """Choose for `X | None`, since TOML has no null, and for `str | list[str]`."""
    members = tuple(member for member in members if member is not NoneType)
    if len(members) == 1:
        return members[0]
    for member in members:
        if type(data) is (get_origin(member) or member):
            return member
    raise ValueError("no member has the data's type")


def _build_dataclass(shape: type, table: dict[str, object]) -> object:
    types = {field.name: field.type for field in fields(shape)}
    if not table.keys() <= types.keys():
        raise ValueError("a key is unknown")
    return shape(**{key: build_exactly(types[key], value) for key, value in table.items()})
