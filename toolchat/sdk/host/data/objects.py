"""Reads an object of a class that has no converter of its own, or refuses it."""

import dataclasses
import inspect
import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from typing import Any

from toolchat.sdk.host.data.kinds import RETURN_DATA, NotDataError, check_size, list_names

_ADDRESS = r" at 0x[0-9a-fA-F]+"
# Such is `<Response [200]>`, but not `<br/>`.
_DESCRIPTION = r"\A<[^<>]*(?<!/)>\Z"
# These are how NumPy, pandas and Polars leave out the middle.
_ELISION = r"[,\d] \.\.\.[,\]) ]|\[\d+ rows x \d+ columns\]|Length: \d+, dtype|[│┆] … "
_HIDES_DATA = re.compile("|".join([_ADDRESS, _DESCRIPTION, _ELISION]))

_DICT_METHODS = ("to_dict", "as_dict", "_asdict")


def read_object(value: Any) -> object:
    """Undo one layer of an object. What this returns is converted in turn."""
    kind = type(value)
    if isinstance(value, type) or inspect.isroutine(value):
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
    if hasattr(kind, "shape") and hasattr(kind, "tolist"):
        return _read_tensor(value)
    if inspect.isawaitable(value):
        raise NotDataError(value, "has not been awaited", "Await it, and return what it gives")

    text = _find_own_text(value)
    if text is not None:
        return text
    for name in _DICT_METHODS:
        if callable(getattr(kind, name, None)):
            return getattr(value, name)()
    # A lazy table yields its columns or slices, and an HTTP response the chunks of its body.
    if isinstance(value, Iterable) and not _is_table(kind) and not hasattr(value, "status_code"):
        return iter(value)
    raise NotDataError(value, "has no JSON form", f"{RETURN_DATA}, or give its class a __str__")


def _read_attributes(value: object, names: list[str]) -> dict[str, Any]:
    return {name: getattr(value, name) for name in names if hasattr(value, name)}


def _is_table(kind: type) -> bool:
    return any(hasattr(kind, name) for name in ("shape", "__array__", "__dataframe__"))


def _read_tensor(tensor: Any) -> object:
    cells = 1
    for length in tensor.shape:
        cells *= length
    check_size(tensor, cells)
    return tensor.tolist()


def _find_own_text(value: object) -> str | None:
    """Return what the class's own `__str__` gives, unless that only stands for the data."""
    kind: Any = type(value)
    if kind.__str__ is object.__str__ or _is_table(kind):
        return None
    text = str(value)
    return None if _HIDES_DATA.search(text) else text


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
    "types.SimpleNamespace": vars,
    "argparse.Namespace": vars,
    "msgspec.Struct": _read_struct,
}
