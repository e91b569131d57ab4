"""JSON whose numbers keep their digits. The host needs this too, so it is not in `util`."""

import json
import math
import os
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

# From here on, floats skip whole numbers.
MAX_EXACT_FLOAT = 2**53

_PLAIN_SCALARS = frozenset({str, int, float, bool, type(None)})


class WrittenFloat(float):
    """A float that remembers a spelling which it would lose, such as 19.90.

    It equals another number only if all their digits do. `str` gives the spelling.
    """

    __slots__ = ("text",)

    def __init__(self, text: str) -> None:
        self.text = text

    def __getnewargs__(self) -> tuple[Any]:
        return (self.text,)

    def __str__(self) -> str:
        return self.text

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, int | float):
            return NotImplemented
        return exact_value(self) == exact_value(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = float.__hash__

    def is_integer(self) -> bool:
        exact = exact_value(self)
        return math.isfinite(self) and exact == exact.to_integral_value()


def read_float(text: str) -> float:
    """Read a JSON number. It is a plain float if that is spelled the same."""
    number = float(text)
    return number if repr(number) == text else WrittenFloat(text)


def exact_value(number: float) -> Decimal:
    """Return the value that a number's digits spell. That of 0.1 is a tenth."""
    if isinstance(number, int):
        return Decimal(number)
    try:
        return Decimal(str(number))
    except ArithmeticError:  # Its exponent is beyond even a Decimal.
        return Decimal(float(number))


def to_plain_number(number: float) -> int | float:
    """Return the nearest plain float, or an int if that would change a whole number."""
    nearest = float(number)
    if nearest != number and abs(nearest) >= MAX_EXACT_FLOAT and number.is_integer():
        return int(exact_value(number))
    return nearest


def is_rounded(value: object) -> bool:
    """Say whether `to_plain_number` would change this value."""
    return isinstance(value, WrittenFloat) and to_plain_number(value) != value


def spell_one_way(number: float) -> int | float:
    """Give equal numbers one spelling, so that 19.90 is 19.9 and 1e2 is 100."""
    if is_rounded(number):
        sign, digits, exponent = exact_value(number).as_tuple()
        kept = len(bytes(digits).rstrip(b"\0"))
        shortest = Decimal((sign, digits[:kept], int(exponent) + len(digits) - kept))
        return WrittenFloat(str(shortest))
    if number.is_integer() and abs(number) < MAX_EXACT_FLOAT:
        return int(number)
    return to_plain_number(number)


def map_written(value: Any, convert: Callable[[WrittenFloat], Any]) -> Any:
    """Copy JSON data with each WrittenFloat converted."""
    if isinstance(value, WrittenFloat):
        return convert(value)
    if isinstance(value, dict):
        return {key: map_written(item, convert) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_written(item, convert) for item in value]
    if hasattr(value, "__dataclass_fields__"):
        return map_written(vars(value), convert)
    return value


read_json: Callable[[str], Any] = json.JSONDecoder(parse_float=read_float).decode


def write_json(value: object, **options: Any) -> str:
    """Do as `json.dumps` does, but spell each WrittenFloat as it was written."""
    text = json.dumps(value, **options)
    if not _holds_written(value):
        return text
    # `json` cannot be told how to spell a float, so each goes through it in a marked string.
    mark = os.urandom(12).hex()
    marked = json.dumps(map_written(value, lambda number: mark + number.text), **options)
    return re.sub(f'"{mark}([^"]+)"', r"\1", marked)


def _holds_written(value: object) -> bool:
    pending = [value]
    for item in pending:
        if type(item) in _PLAIN_SCALARS:
            continue
        if isinstance(item, dict):
            pending += item.values()
        elif isinstance(item, (list, tuple)):
            pending += item
        elif isinstance(item, WrittenFloat):
            return True
        elif hasattr(item, "__dataclass_fields__"):
            pending += vars(item).values()
    return False
