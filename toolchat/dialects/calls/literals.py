"""Parses JSON, and Python's literals. Whatever could be read in two ways is refused."""

import ast
import json
import math
import re
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NoReturn

from toolchat.core.errors import CallError
from toolchat.core.tools import Json
from toolchat.dialects.limits import MAX_NESTING, is_too_deep
from toolchat.sdk.exact_json import read_float, read_json
from toolchat.util.text import one_line, to_json

_TOO_DEEP = f"the arguments are nested past the limit of {MAX_NESTING} levels"
_NOT_LITERALS = (SyntaxError, ValueError, TypeError, RecursionError, MemoryError)
_JSON_NUMBER = re.compile(r"(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_JSON_WORDS = {"true": True, "false": False, "null": None}


class ArgumentsError(CallError):
    """A call's arguments cannot be read."""


@dataclass(frozen=True)
class PythonArguments:
    positional: list[Any]
    keywords: Json


def _refuse_number(text: str) -> NoReturn:
    raise ArgumentsError(f"{text} is not a JSON number")


def _parse_finite_float(digits: str) -> float:
    number = read_float(digits)
    if not math.isfinite(number):
        raise ArgumentsError(
            f"{one_line(digits, 40)} is too large for a JSON number; write it as a string"
        )
    return number


def build_object(pairs: Iterable[tuple[str, Any]]) -> Json:
    """Make an object, or raise ArgumentsError if a key is given twice."""
    values: Json = {}
    for key, value in pairs:
        if key in values:
            raise ArgumentsError(f"the key {one_line(key, 60)!r} is given twice")
        values[key] = value
    return values


_JSON_DECODER = json.JSONDecoder(
    object_pairs_hook=build_object,
    parse_constant=_refuse_number,
    parse_float=_parse_finite_float,
    # A raw line break inside a string has only one meaning.
    strict=False,
)


def parse_json(text: str) -> Any:
    """Parse JSON that has no repeated key, no infinite number and no deep nesting."""
    try:
        value = _JSON_DECODER.decode(text)
    except RecursionError:
        raise ArgumentsError(_TOO_DEEP) from None
    except ValueError as error:
        message = f"the arguments are not valid JSON ({error}): {one_line(text, 200)}"
        raise ArgumentsError(message) from None
    if is_too_deep(value):
        raise ArgumentsError(_TOO_DEEP)

    # An escape can spell half a surrogate pair, which the round trip repairs.
    if "\\ud" in text or "\\uD" in text:
        return read_json(to_json(value))
    return value


def parse_python_arguments(text: str) -> PythonArguments | None:
    """Parse what is between a Python call's parentheses, or return None if it is not literals."""
    try:
        call = _parse_expression(f"f({text}\n)")
        if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name):
            return None
        return _read_arguments(call)
    except _NOT_LITERALS:
        return None


def parse_python_calls(text: str) -> list[tuple[str, PythonArguments]] | None:
    """Parse a call or a list of calls, each with its name, or return None if it is neither."""
    try:
        expression = _parse_expression(text.strip())
        nodes = expression.elts if isinstance(expression, ast.List) else [expression]
        calls = []
        for node in nodes:
            if not isinstance(node, ast.Call):
                return None
            calls.append((ast.unparse(node.func), _read_arguments(node)))
    except _NOT_LITERALS:
        return None
    return calls


def _parse_expression(source: str) -> ast.expr:
    # An unknown escape would print a warning on the terminal.
    with warnings.catch_warnings(action="ignore"):
        expression = ast.parse(source, mode="eval").body
    _restore_digits(expression, source)
    return expression


def _restore_digits(expression: ast.expr, source: str) -> None:
    """Read each float again from its text, since Python has rounded it."""
    lines = source.encode().splitlines()  # A node's columns count bytes.
    for node in ast.walk(expression):
        match node:
            case ast.Constant(value=float()):
                digits = lines[node.lineno - 1][node.col_offset : node.end_col_offset]
                node.value = _read_python_float(digits.decode())


def _read_python_float(digits: str) -> float:
    if _JSON_NUMBER.fullmatch(digits):
        return read_float(digits)
    try:  # Python also has .5, 5. and 1_000.50.
        text = str(Decimal(digits))
    except ArithmeticError:
        return float(digits)
    return read_float(f"{text}.0" if text.isdigit() else text)


def _read_arguments(call: ast.Call) -> PythonArguments:
    pairs = [(keyword.arg or "", _read_literal(keyword.value)) for keyword in call.keywords]
    keywords = build_object(pairs)
    positional = [_read_literal(node) for node in call.args]
    # The round trip holds the values to the same rules as JSON.
    positional, keywords = parse_json(to_json([positional, keywords]))
    return PythonArguments(positional, keywords)


def _read_literal(node: ast.expr) -> Any:
    """Read a literal, in which JSON's words and keys without quotes are allowed too."""
    match node:
        case ast.Name(id=word) if word in _JSON_WORDS:
            return _JSON_WORDS[word]
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=float(number))):
            return read_float(f"-{number!s}")
        case ast.UnaryOp(op=ast.UAdd(), operand=ast.Constant(value=float(number))):
            return number
        case ast.Constant(value=float(number)):
            return number
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return [_read_literal(item) for item in items]
        case ast.Dict(keys=keys, values=values) if all(keys):
            names = [_read_key(key) for key in keys if key]
            literals = [_read_literal(value) for value in values]
            return build_object(zip(names, literals, strict=True))
    return ast.literal_eval(node)


def _read_key(node: ast.expr) -> str:
    if isinstance(node, ast.Name):
        return node.id
    return str(_read_literal(node))
