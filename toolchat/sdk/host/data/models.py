"""Dumps pydantic's models by their own rules: aliases, serializers and exclusions."""

import copy
import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

from toolchat.sdk.host.data.databases import is_mapped
from toolchat.sdk.host.data.kinds import NotDataError, list_names
from toolchat.sdk.host.data.survey import is_plain


def is_model(kind: type) -> bool:
    return hasattr(kind, "__pydantic_serializer__")


def is_v1_model(kind: type) -> bool:
    return "pydantic.BaseModel" in list_names(kind) and not is_model(kind)


def dump_model(model: Any, convert: Callable[[Any], object]) -> object:
    """`convert` is given each object that pydantic does not know."""
    failures: list[Exception] = []

    def fallback(value: object) -> object:
        try:
            return convert(value)
        except NotDataError as error:
            fields = getattr(model, "__dict__", {})
            error.steps += [name for name, field in fields.items() if field is value][:1]
            failures.append(error)
            raise

    try:
        return model.__pydantic_serializer__.to_python(
            model, mode="json", by_alias=True, fallback=fallback, warnings=False
        )
    except Exception:
        if failures:  # pydantic keeps only its words.
            raise failures[0] from None
        raise


def make_safe_to_dump(
    value: Any,
    limit: Callable[[Iterator[Any]], Iterator[Any]],
    refresh: Callable[[Any], object],
) -> Any:
    """Copy a model without what pydantic gets wrong: endless iterators, NaT and expired rows."""
    known: dict[int, Any] = {}

    def mend(part: Any) -> Any:
        if id(part) not in known:
            known[id(part)] = part  # A cycle is left for pydantic to refuse.
            known[id(part)] = rebuild(part)
        return known[id(part)]

    def rebuild(part: Any) -> Any:
        kind = type(part)
        if is_mapped(kind):
            if is_model(kind):
                refresh(part)
            return part
        if "pandas.NaTType" in list_names(kind):
            return None
        if isinstance(part, Iterator):
            return limit(part)
        if isinstance(part, dict):
            return {key: mend(item) for key, item in part.items()}
        if kind in (list, tuple):
            return kind(map(mend, part))
        if (is_model(kind) or dataclasses.is_dataclass(kind)) and hasattr(part, "__dict__"):
            mended = copy.copy(part)
            vars(mended).update({name: mend(field) for name, field in vars(part).items()})
            return mended
        return part

    return value if is_plain(value) else mend(value)


def dump_v1_model(model: Any) -> object:
    encoders = model.__config__.json_encoders

    def encode(value: Any) -> object:
        if isinstance(value, dict):
            return {key: encode(item) for key, item in value.items()}
        if isinstance(value, list | tuple | set):
            return [encode(item) for item in value]
        for kind in type(value).__mro__:
            if kind in encoders:
                return encoders[kind](value)
        return value

    fields = model.dict(by_alias=True)
    return encode(fields.get("__root__", fields))
