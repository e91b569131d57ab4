"""Reads a value that a model has spelled out in a string, if it has only one meaning."""

import io
import math
import re
import tokenize
from itertools import pairwise
from typing import Any

from toolchat.dialects.calls.literals import ArgumentsError, parse_json, parse_python_arguments
from toolchat.sdk.exact_json import read_float

_WORDS = {"true": True, "false": False, "null": None, "none": None}
# As in JSON, there is no leading zero: "007" is more likely a code than a number.
_INTEGER = re.compile(r"-?(0|[1-9][0-9]*)")
_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]{1,4})?")


def read_spelled_value(text: str) -> Any:
    """Return the number, boolean, null, array or object in a text, or raise ValueError."""
    text = text.strip()
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if _INTEGER.fullmatch(text):
        return int(text)
    if _NUMBER.fullmatch(text) and math.isfinite(float(text)):
        return read_float(text)
    if text.startswith(("[", "{")):
        return _read_container(text)
    raise ValueError("the text spells no other value")


def _read_container(text: str) -> Any:
    try:
        return parse_json(text)
    except ArgumentsError:
        return _read_python_container(text)


def _read_python_container(text: str) -> Any:
    """Some chat templates write a list as Python prints it."""
    try:
        arguments = parse_python_arguments(text)
    except ArgumentsError as error:
        raise ValueError(str(error)) from None
    if arguments is None or arguments.keywords or len(arguments.positional) != 1:
        raise ValueError("the text is not one literal")
    _check_python_tokens(text)
    return arguments.positional[0]


def _check_python_tokens(text: str) -> None:
    """Raise ValueError where Python would change a value as it reads it."""
    source = io.StringIO(f"({text}\n)", newline=None)
    tokens = [each for each in tokenize.generate_tokens(source.readline) if each.string.strip()]
    for previous, token in pairwise(tokens):
        if token.type == tokenize.COMMENT:
            raise ValueError("a part of the text would be dropped")
        # NumPy prints ['a' 'b'], which Python reads as ['ab'].
        if previous.type == token.type == tokenize.STRING:
            raise ValueError("two strings would be joined")
