"""Reads the rows and mapped objects of database libraries. No relation is loaded."""

# The underscores are those that these libraries put before their own names.
# ruff: noqa: SLF001

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from toolchat.sdk.host.data.kinds import MAX_ITEMS, NotDataError, list_names, make_unique

# Each expired object costs a query.
MAX_REFRESHES = 1000

_PASSWORD = re.compile(r"_?(hashed_|encrypted_)?password(_hash|_digest)?")
_KEEP_LOADED = (
    "Make the session with expire_on_commit=False, or refresh the object before the session closes"
)


@dataclass(frozen=True)
class Entity:
    """What has been loaded of one mapped object."""

    key: dict[str, Any]
    columns: dict[str, Any]
    relations: dict[str, Any] = field(default_factory=dict)


def is_mapped(kind: type) -> bool:
    return hasattr(kind, "_sa_class_manager") or "django.Model" in list_names(kind)


class EntityReader:
    """Reads the mapped objects of one result."""

    def __init__(self) -> None:
        self._refreshes = 0

    def read(self, instance: Any, *, is_related: bool) -> Entity:
        """A related object is taken as it is. Any other is refreshed if a commit has expired it."""
        if "django.Model" in list_names(type(instance)):
            return _read_django_model(instance)

        state = instance._sa_instance_state
        mapper = state.mapper
        names = [each.key for each in mapper.column_attrs]
        if not is_related:
            self._refresh(instance, [each.key for each in mapper.column_attrs if not each.deferred])
        key_names = [mapper.get_property_by_column(column).key for column in mapper.primary_key]
        identity = state.identity or [state.dict.get(name) for name in key_names]
        key = dict(zip(key_names, identity, strict=True))
        columns = _drop_passwords(_pick(key | state.dict, names))
        return Entity(key, columns, _pick(state.dict, mapper.relationships.keys()))

    def _refresh(self, instance: Any, names: list[str]) -> None:
        state = instance._sa_instance_state
        expired = [name for name in names if name in state.expired_attributes - state.dict.keys()]
        if not expired:
            return
        # An async session can query only from its own loop.
        if not state.persistent or state.async_session is not None:
            if state.expired:
                problem = "was expired by a commit or rollback, and cannot be read again"
                raise NotDataError(instance, problem, _KEEP_LOADED)
            return
        self._refreshes += 1
        if self._refreshes > MAX_REFRESHES:
            problem = f"is one of over {MAX_REFRESHES:,} expired objects, which each need a query"
            raise NotDataError(instance, problem, _KEEP_LOADED)
        with state.session.no_autoflush:  # Reading a result must not write.
            getattr(instance, expired[0])


def _pick(values: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    return {name: values[name] for name in names if name in values}


def _drop_passwords(columns: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in columns.items() if not _PASSWORD.fullmatch(name)}


def _read_django_model(instance: Any) -> Entity:
    # A deferred field is not among these, and an annotation is.
    columns = {name: value for name, value in vars(instance).items() if not name.startswith("_")}
    relations = instance._state.fields_cache | getattr(instance, "_prefetched_objects_cache", {})
    # A Prefetch with `to_attr` leaves its objects in a plain attribute.
    for name, value in list(columns.items()):
        first = value[0] if isinstance(value, list) and value else value
        if is_mapped(type(first)):
            relations[name] = columns.pop(name)
    return Entity({instance._meta.pk.attname: instance.pk}, _drop_passwords(columns), relations)


def _name_values(names: Iterable[str], row: Iterable[Any]) -> dict[str, Any]:
    return dict(zip(make_unique(names), row, strict=True))


def _read_row_mapping(row: Any) -> dict[str, Any]:
    # To look up a name that two columns have would raise.
    return _name_values(row.keys(), row._data)


def _read_result(result: Any) -> object:
    if getattr(result, "returns_rows", True):
        return iter(result)
    return {"rowcount": result.rowcount}


def _read_queryset(queryset: Any) -> object:
    # Unsliced, it would fetch a whole table before its first row could be read.
    return iter(queryset[: MAX_ITEMS + 1])


def _read_relation(relation: Any) -> object:
    rows = relation.limit(MAX_ITEMS + 1).fetchall()
    names = relation.columns
    return (_name_values(names, row) for row in rows)


READERS: dict[str, Callable[[Any], object]] = {
    "sqlite3.Row": lambda row: _name_values(row.keys(), row),
    "sqlalchemy.Row": lambda row: _name_values(row._fields, row),
    "sqlalchemy.RowMapping": _read_row_mapping,
    "sqlalchemy.Result": _read_result,
    "sqlalchemy.Query": iter,
    "django.QuerySet": _read_queryset,
    "django.BaseManager": lambda manager: manager.all(),
    # An object's `__dict__` has these beside its columns.
    "sqlalchemy.InstanceState": lambda _: None,
    "django.ModelState": lambda _: None,
    "peewee.Model": lambda row: _drop_passwords(row.__data__),
    "peewee.SelectBase": iter,
    "duckdb.DuckDBPyRelation": _read_relation,
    "_duckdb.DuckDBPyRelation": _read_relation,
}
