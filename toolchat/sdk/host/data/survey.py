"""Tells, without a Python step for each value, whether pydantic can write a result by itself.

pydantic would read an endless iterator for ever, and load an ORM's relations. Any such object is
tracked by the garbage collector, so only those are looked at: no string or number is.
"""

import dataclasses
import gc
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from functools import lru_cache
from operator import length_hint
from pathlib import PurePath
from uuid import UUID

from toolchat.sdk.host.data.databases import is_mapped
from toolchat.sdk.host.data.pictures import is_media

MAX_DEPTH = 200
MAX_VALUES = 10_000_000

_CONTAINERS = (dict, list, tuple, set, frozenset)
_TIMES = (date, datetime, time, timedelta)
# An instance refers to its class, so that is met too.
_LEAVES = (type, str, int, float, Decimal, Enum, PurePath, UUID)


def is_plain(value: object) -> bool:
    """A cycle, and a result that is too deep or too large, are not plain."""
    level = [value]
    count = 0
    for _ in range(MAX_DEPTH):
        level = list(filter(gc.is_tracked, level))
        kinds = set(map(type, level))
        holders = set(filter(_holds_values, kinds))
        if not all(kind in _TIMES or issubclass(kind, _LEAVES) for kind in kinds - holders):
            return False
        if not holders:
            return True
        if holders != kinds:
            level = [each for each in level if type(each) in holders]
        count += sum(map(length_hint, level)) + len(level)
        if count > MAX_VALUES:
            return False
        level = gc.get_referents(*level)
    return False


@lru_cache(maxsize=1024)
def _holds_values(kind: type) -> bool:
    if is_mapped(kind) or is_media(kind):
        return False
    is_record = dataclasses.is_dataclass(kind) or hasattr(kind, "__pydantic_serializer__")
    return is_record or issubclass(kind, _CONTAINERS)
