"""Rounds the numbers of a call that can only be sent as floats, and tells which were rounded."""

import time
from typing import Any

from toolchat.core.tools import Json
from toolchat.dialects.schemas.basics import list_constants, list_types
from toolchat.sdk.exact_json import exact_value, is_rounded
from toolchat.sdk.json_data import list_leaves
from toolchat.util.text import one_line

_MAX_MATCH_SECONDS = 0.1


def takes_digits_as_text(number: float, branches: list[Json]) -> bool:
    """Say whether a schema takes this number as a string too, as that of a Decimal does."""
    if not any("number" in list_types(branch) for branch in branches):
        return False
    return any(_takes_text(branch, str(number)) for branch in branches)


def _takes_text(branch: Json, text: str) -> bool:
    if "string" not in list_types(branch) or list_constants(branch):
        return False
    if branch.get("format", "decimal") != "decimal" or len(text) > branch.get("maxLength", 1000):
        return False
    from toolchat.dialects.schemas import patterns  # Few sessions need its engine.

    deadline = time.monotonic() + _MAX_MATCH_SECONDS
    try:
        return bool(patterns.search(branch.get("pattern", ""), text, deadline))
    except TimeoutError:
        return False


def describe_rounding(number: float) -> str:
    return f"rounded {one_line(str(number), 60)} to {float(number)}"


def list_roundings(arguments: Json, validated: Json) -> list[str]:
    """Tell of each long number that reaches its tool as the nearest float."""
    written = [leaf for leaf in list_leaves(arguments) if is_rounded(leaf)]
    if not written:
        return []
    leaves: list[Any] = list(list_leaves(validated))
    kept = {exact_value(leaf) for leaf in leaves if isinstance(leaf, int | float)}
    return [
        describe_rounding(number)
        for number in written
        if exact_value(number) not in kept and exact_value(float(number)) in kept
    ]
