"""Writes a result as valid JSON, or raises a ToolError that says what is in the way."""

import re
from collections.abc import Iterator
from contextlib import suppress

from pydantic_core import to_json

from toolchat.sdk.api import ToolError
from toolchat.sdk.host.data.converter import Converter
from toolchat.sdk.host.data.kinds import NotDataError
from toolchat.sdk.host.data.survey import is_plain
from toolchat.sdk.text import one_line

_MAX_STEPS = 12

_NOT_FINITE = {"NaN": "null", "Infinity": '"Infinity"', "-Infinity": '"-Infinity"'}
_STRING_OR_NOT_FINITE = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|NaN|-?Infinity')


def write_plain(value: object, converter: Converter) -> str | None:
    """Take the quick way, or return None. `write_any` then mends the cause or finds its place."""
    with suppress(Exception):
        if not isinstance(value, Iterator) and is_plain(value):
            data = to_json(value, fallback=converter.convert, bytes_mode="base64")
            return _replace_not_finite(data.decode())
    return None


def write_any(value: object, converter: Converter) -> str:
    try:
        data = to_json(converter.convert(value))
    except NotDataError as error:
        raise ToolError(_explain(error)) from None
    except RecursionError:
        raise ToolError(
            "the tool ran, but its result is nested too deeply. Return flatter data"
        ) from None
    return _replace_not_finite(data.decode())


def _replace_not_finite(text: str) -> str:
    # One letter is found many times faster than a word.
    if not any(word[0] in text and word in text for word in ("NaN", "Infinity")):
        return text
    return _STRING_OR_NOT_FINITE.sub(lambda match: _NOT_FINITE.get(match[0], match[0]), text)


def _explain(error: NotDataError) -> str:
    steps = error.steps[::-1]
    place = "".join(f"[{one_line(repr(step), 40)}]" for step in steps[:_MAX_STEPS])
    if len(steps) > _MAX_STEPS:
        place += "…"
    name = error.kind.__name__
    part = f"the {name} at result{place}" if place else f"the {name} that it returned"
    return f"the tool ran, but {part} {error.problem}. {error.advice}"
