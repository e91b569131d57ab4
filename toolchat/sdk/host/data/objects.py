"""Reads an object of a class that has no converter of its own, or refuses it."""

import dataclasses
import inspect
import io
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from typing import Any

from toolchat.sdk.host.data.kinds import RETURN_DATA, NotDataError, check_size, list_names

_SIGNS_OF_HIDDEN_DATA = [
    r" at 0x[0-9a-fA-F]+[^<>]{0,80}>",
    r"\A<[^<>=]*(?<!/)>\Z",  # Such is `<Response [200]>`, but not `<br/>` or `<User name='Ada'>`.
    r", \.\.\.[,\])]|\d\.? \.\.\. +-?\d|\n +\.\.\.,?\n",  # NumPy leaves out the middle so.
    r"\[\d+ rows x \d+ columns\]|Length: \d+, dtype",  # pandas
    r"[│┆] … ",  # Polars
]
_HIDES_DATA = re.compile("|".join(_SIGNS_OF_HIDDEN_DATA))

_DICT_METHODS = ("to_dict", "as_dict", "_asdict")


def read_object(value: Any) -> object:
    """Undo one layer of an object. What this returns is converted in turn."""
    kind = type(value)
    if isinstance(value, type):
        return repr(value)
    if inspect.isroutine(value):
        raise NotDataError(value, "is code, not data", "Return what a call of it gives")
    if hasattr(kind, "get_secret_value"):
        return "**********"
    if dataclasses.is_dataclass(kind):
        return _read_attributes(value, [field.name for field in dataclasses.fields(kind)])
    if hasattr(kind, "__attrs_attrs__"):  # What is kept out of a repr is often a secret.
        return _read_attributes(value, [each.name for each in kind.__attrs_attrs__ if each.repr])
    if isinstance(value, Mapping):
        check_size(value, len(value))
        return dict(value.items())
    if isinstance(value, Sequence | Set):
        return iter(value)
    if hasattr(kind, "tolist") and _has_shape(value):
        return _read_tensor(value)
    if inspect.isawaitable(value):
        raise NotDataError(value, "has not been awaited", "Await it, and return what it gives")

    if isinstance(value, BaseException):  # Its message may quote an address.
        return f"{kind.__name__}: {value}" if str(value) else kind.__name__
    return _read_by_own_methods(value)


def _read_by_own_methods(value: Any) -> object:
    kind: Any = type(value)
    if kind.__str__ is not object.__str__ and _is_whole_as_text(value):
        return str(value)
    for name in _DICT_METHODS:
        if callable(getattr(kind, name, None)):
            return getattr(value, name)()
    if isinstance(value, Iterable) and _is_whole_as_items(value):
        is_mapping = all(callable(getattr(kind, name, None)) for name in ("keys", "__getitem__"))
        return dict(value) if is_mapping else iter(value)
    if _is_whole_as_text(value):  # This is its `__repr__`.
        return str(value)
    raise NotDataError(value, "has no JSON form", f"{RETURN_DATA}, or give its class a __str__")


def _is_whole_as_text(value: object) -> bool:
    return not _has_shape(value) and not _HIDES_DATA.search(str(value))


def _is_whole_as_items(value: object) -> bool:
    """A lazy table yields its columns, an HTTP response its chunks, and an element its children."""
    is_element = "lxml._Element" in list_names(type(value))
    return not (_has_shape(value) or hasattr(value, "status_code") or is_element)


def _has_shape(value: object) -> bool:
    return hasattr(type(value), "shape") and isinstance(getattr(value, "shape", None), tuple)


def _read_attributes(value: object, names: list[str]) -> dict[str, Any]:
    return {name: getattr(value, name) for name in names if hasattr(value, name)}


def _read_tensor(tensor: Any) -> object:
    check_size(tensor, math.prod(tensor.shape))
    return tensor.tolist()


def _read_struct(struct: Any) -> dict[str, Any]:
    config = struct.__struct_config__
    fields = {} if config.tag is None else {config.tag_field: config.tag}
    for attribute, name in zip(
        struct.__struct_fields__, struct.__struct_encode_fields__, strict=True
    ):
        value = getattr(struct, attribute)
        if "msgspec.UnsetType" not in list_names(type(value)):
            fields[name] = value
    return fields


def _read_text_buffer(buffer: io.StringIO) -> Iterator[str]:
    """A buffer that has just been written stands at its end, where it would seem empty."""
    return iter(buffer.readlines() or buffer.getvalue().splitlines(keepends=True))


READERS: dict[str, Callable[[Any], object]] = {
    "builtins.memoryview": bytes,
    "builtins.bytearray": bytes,
    "builtins.complex": lambda number: str(number).strip("()"),
    "_io.BytesIO": lambda buffer: buffer.getvalue(),
    "_io.StringIO": _read_text_buffer,
    "collections.UserString": str,
    "enum.Enum": lambda member: member.value,
    "re.Pattern": lambda pattern: pattern.pattern,
    "types.GenericAlias": repr,
    "typing._GenericAlias": repr,
    "types.SimpleNamespace": vars,
    "argparse.Namespace": vars,
    "msgspec.Struct": _read_struct,
}
