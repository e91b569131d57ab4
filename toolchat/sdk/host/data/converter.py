"""Turns a result into JSON data one value at a time, and knows the place of each."""

import os
from collections.abc import AsyncIterable, Callable, Coroutine, Iterable, Iterator
from datetime import date, time, timedelta
from decimal import Decimal
from functools import lru_cache
from typing import Any
from uuid import UUID

from pydantic_core import to_json, to_jsonable_python

from toolchat.sdk.api import File, Image, ToolError
from toolchat.sdk.host.data import databases, iterators, models, objects, pictures, tables
from toolchat.sdk.host.data.kinds import (
    RETURN_LESS,
    NotDataError,
    list_names,
    make_unique,
)
from toolchat.sdk.host.data.survey import MAX_DEPTH
from toolchat.sdk.protocol import MAX_RESULT_CHARS
from toolchat.sdk.text import one_line

Wait = Callable[[Coroutine[Any, Any, Any]], Any]
Attach = Callable[[Image | File], str]

# Sizes are estimates, so iterators stop well before the text would be cut and no longer be JSON.
_ITERATOR_CHARS = MAX_RESULT_CHARS * 3 // 4
# No more values than this could show in a result.
_MAX_VALUES = MAX_RESULT_CHARS // 2
_SCALAR_CHARS = 8
# A picture counts as this much text, so that an endless run of them stops after 20.
_MEDIA_CHARS = _ITERATOR_CHARS // 20
_MAX_RELATION_DEPTH = 16

_NUMBERS = frozenset({int, float, bool, type(None)})
_READERS = tables.READERS | databases.READERS | objects.READERS


class Converter:
    """Converts one result. It raises NotDataError, and whatever the tool's generators raise."""

    def __init__(self, attach: Attach, wait: Wait) -> None:
        """`attach` takes a picture or a file, and returns the words that stand for it."""
        self._attach = attach
        self._wait = wait
        self._chars = 0
        self._count = 0
        self._open: set[int] = set()
        """These are the ids of the objects that the present value lies in."""
        self._entities = databases.EntityReader()
        self._relation_depth = 0
        self._followed: dict[int, object] = {}
        """The relations of these mapped objects have been written once."""

    def convert(self, value: Any) -> Any:
        kind: Any = type(value)
        self._count += 1
        if kind in _NUMBERS:
            self._chars += _SCALAR_CHARS
            return value
        if kind is str:
            self._chars += len(value) + 3
            return value if value.isascii() else value.encode(errors="replace").decode()

        if id(value) in self._open:
            if databases.is_mapped(kind):
                return self.convert(self._entities.read(value, is_related=True).key)
            raise NotDataError(value, "contains itself", "Return an id in place of the reference")
        if len(self._open) > MAX_DEPTH:
            raise NotDataError(value, f"is nested past {MAX_DEPTH} levels", "Return flatter data")
        if self._count > _MAX_VALUES:
            raise NotDataError(value, f"is past the limit of {_MAX_VALUES:,} values", RETURN_LESS)
        self._open.add(id(value))
        try:
            return _choose_method(kind)(self, value)
        finally:
            self._open.remove(id(value))

    def convert_items(self, items: Iterable[Any]) -> list[Any]:
        converted = []
        for item in items:
            try:
                converted.append(self.convert(item))
            except NotDataError as error:
                error.steps.append(len(converted))
                raise
        return converted

    def convert_dict(self, values: dict[Any, Any]) -> dict[str, Any]:
        converted = {}
        names = make_unique(map(self._write_key, values))
        for name, item in zip(names, values.values(), strict=True):
            try:
                converted[name] = self.convert(item)
            except NotDataError as error:
                error.steps.append(name)
                raise
        return converted

    def _write_key(self, key: object) -> str:
        if type(key) is str and key.isascii():
            self._chars += len(key) + 4
            return key
        try:
            return _spell_key(self.convert(key))
        except NotDataError as error:
            error.problem = f"is a key and {error.problem}"
            raise

    def convert_iterator(self, items: Iterator[Any]) -> list[Any]:
        return self.convert_items(self._limit(items))

    def convert_async_iterable(self, items: AsyncIterable[Any]) -> list[Any]:
        return self.convert_iterator(iter(self._wait(iterators.collect(items))))

    def _limit(self, items: Iterator[Any]) -> Iterator[Any]:
        return iterators.take(items, self._take_room)

    def _take_room(self) -> bool:
        self._chars += 1
        return self._chars < _ITERATOR_CHARS

    def convert_table(self, table: tables.Table) -> list[Any]:
        return self.convert_items(table.list_rows(self._write_key))

    def convert_media(self, value: object) -> str:
        self._chars += _MEDIA_CHARS
        return self._attach(_guard(pictures.to_media, value))

    def convert_entity(self, instance: object) -> Any:
        """Relations may form any graph, so those of a related object are written only once."""
        is_related = self._relation_depth > 0
        entity = _guard(lambda each: self._entities.read(each, is_related=is_related), instance)
        is_repeat = is_related and id(instance) in self._followed
        if is_repeat or self._relation_depth == _MAX_RELATION_DEPTH:
            return self.convert_dict(entity.columns)
        self._followed[id(instance)] = instance
        self._relation_depth += 1
        try:
            return self.convert_dict(entity.columns | entity.relations)
        finally:
            self._relation_depth -= 1

    def convert_model(self, model: object) -> Any:
        return self.convert(_guard(self._dump_model, model))

    def _dump_model(self, model: object) -> object:
        safe = models.make_safe_to_dump(
            model, self._limit, lambda row: self._entities.read(row, is_related=False)
        )
        return models.dump_model(safe, self.convert)


def _choose_reader(kind: type) -> Callable[[Any], object] | None:
    """Find the function that undoes one layer of such a value, if its library is a known one."""
    if models.is_v1_model(kind):
        return models.dump_v1_model
    if "enum.Enum" in list_names(kind):  # It may be a string or a tuple first.
        return _READERS["enum.Enum"]
    return next((_READERS[name] for name in list_names(kind) if name in _READERS), None)


@lru_cache(maxsize=1024)
def _choose_method(kind: type) -> Callable[[Converter, Any], Any]:
    if models.is_model(kind):
        return Converter.convert_model
    if databases.is_mapped(kind):
        return Converter.convert_entity
    if pictures.is_media(kind):
        return Converter.convert_media

    reader = _choose_reader(kind)
    if reader is None:
        if issubclass(kind, AsyncIterable) and not issubclass(kind, Iterable):
            return Converter.convert_async_iterable
        for bases, method in _CONTAINER_METHODS:
            if issubclass(kind, bases):
                return method
    read = reader or next(read for bases, read in _SCALAR_READERS if issubclass(kind, bases))
    return lambda converter, value: converter.convert(_guard(read, value))


def _guard(read: Callable[[Any], Any], value: object) -> Any:
    """Tell a failure to read a result apart from a failure of the tool."""
    try:
        return read(value)
    except (NotDataError, ToolError, RecursionError):
        raise
    except Exception as error:
        cause = one_line(f"{type(error).__name__}: {error}", 200)
        raise NotDataError(
            value, f"could not be read ({cause})", "Return its plain values"
        ) from error


def _spell_key(key: object) -> str:
    """Spell converted data as pydantic spells a key."""
    if isinstance(key, list):
        return ",".join(map(_spell_key, key))
    if isinstance(key, bool | dict):
        return to_json(key).decode()
    return str(key)


_CONTAINER_METHODS: list[tuple[Any, Callable[[Converter, Any], Any]]] = [
    (dict, Converter.convert_dict),
    ((list, tuple, set, frozenset), Converter.convert_items),
    (tables.Table, Converter.convert_table),
    (Iterator, Converter.convert_iterator),
]

_SCALAR_READERS: list[tuple[Any, Callable[[Any], object]]] = [
    (str, lambda text: "".join([text, ""])),  # `str` would keep a subclass such as SafeString.
    (int, int),
    (float, float),
    ((Decimal, UUID), str),
    (os.PathLike, os.fsdecode),
    ((bytes, date, time, timedelta), lambda value: to_jsonable_python(value, bytes_mode="base64")),
    (object, objects.read_object),
]
