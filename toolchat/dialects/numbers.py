"""Reads a number that has a fraction or an exponent, and tells whether it keeps its digits."""

import math
from decimal import Decimal

# From here on, floats skip whole numbers.
MAX_EXACT_FLOAT = 2**53


def read_number(text: str) -> int | float:
    """Return the nearest float, or an int if that would change a whole number."""
    number = float(text)
    if not MAX_EXACT_FLOAT <= abs(number) < math.inf or _is_exact_as_float(text):
        return number
    exact = Decimal(text)
    if exact == exact.to_integral_value():
        return int(exact)
    return number


def keeps_digits(text: str) -> bool:
    """Say whether `read_number` gives the very number that is written."""
    return _is_exact_as_float(text) or isinstance(read_number(text), int)


def _is_exact_as_float(number: str) -> bool:
    """Say whether a number has the same digits once it has been a float."""
    try:
        return Decimal(repr(float(number))) == Decimal(number)
    except ArithmeticError:  # Its exponent is beyond even a Decimal.
        return False
