"""Makes any tool's schema fit to send, and says what that took.

A schema is first translated into JSON Schema 2020-12 with its meaning kept. Calls are checked
against that. What is sent is a plainer copy, which may allow more.
"""

import math
from dataclasses import dataclass
from typing import Any

from toolchat.core.tools import Json
from toolchat.dialects.calls.arguments import ArgumentsError, parse_json
from toolchat.dialects.limits import MAX_NESTING, is_too_deep
from toolchat.dialects.schemas.basics import allows_type, alternatives, simplify
from toolchat.toolsets.schemas.mends import Mends
from toolchat.toolsets.schemas.root import flatten_root
from toolchat.toolsets.schemas.translate import translate
from toolchat.toolsets.schemas.wire import make_portable
from toolchat.util.text import repair_surrogates

_TOO_DEEP = f"its parameters are nested past {MAX_NESTING} levels"


class UnusableSchemaError(Exception):
    """No call could fit a schema, or it is past a limit. The message says why."""


@dataclass(frozen=True)
class MendedSchema:
    exact: Json
    """This is the original in 2020-12, with every reference pointing into `$defs`."""
    sent: Json
    """This is one object with properties, in the forms that servers agree on."""
    mends: list[str]


def mend_schema(original: object) -> MendedSchema:
    """Take whatever a tool gave as its schema, or raise UnusableSchemaError."""
    mends = Mends()
    try:
        exact = translate(_read_object(original, mends), mends)
        if not allows_type(alternatives(exact, exact), "object"):
            raise UnusableSchemaError("its schema is not for an object, which arguments always are")
        flat = flatten_root(simplify(exact), mends)
        sent = make_portable(flat, mends)
    except RecursionError:
        raise UnusableSchemaError("its schema has too many references within references") from None
    if "type" not in exact and "$ref" not in exact:
        mends.add("", 'added the missing type "object"')
    return MendedSchema(exact, sent, mends.describe())


def translate_schema(original: object) -> tuple[Json, list[str]]:
    """Return a result's schema in 2020-12, or raise UnusableSchemaError.

    With it comes the reason for each reference that could not be followed.
    """
    if not isinstance(original, dict):
        raise UnusableSchemaError("it is not a JSON object")
    if is_too_deep(original):
        raise UnusableSchemaError(f"it is nested past {MAX_NESTING} levels")
    mends = Mends()
    return translate(_keep_sendable(original), mends), mends.unfollowed


def _read_object(original: object, mends: Mends) -> Json:
    if original is None or original is True or original == []:
        mends.add("", "took the missing schema for one with no parameters")
        return {"type": "object"}
    if isinstance(original, str):
        mends.add("", "decoded the schema from a string")
        try:
            original = parse_json(original)
        except ArgumentsError:
            raise UnusableSchemaError("its schema is a string that is not JSON") from None
    if not isinstance(original, dict):
        raise UnusableSchemaError("its schema is not a JSON object")
    if is_too_deep(original):
        raise UnusableSchemaError(_TOO_DEEP)
    sendable: Json = _keep_sendable(original)
    return sendable


def _keep_sendable(value: Any) -> Any:
    """Leave out what JSON cannot hold, such as a default of infinity."""
    if isinstance(value, dict):
        kept = {key: item for key, item in value.items() if _is_finite(item)}
        return {repair_surrogates(key): _keep_sendable(item) for key, item in kept.items()}
    if isinstance(value, list):
        return [_keep_sendable(item) for item in value if _is_finite(item)]
    if isinstance(value, str):
        return repair_surrogates(value)
    return value


def _is_finite(value: object) -> bool:
    return not isinstance(value, float) or math.isfinite(value)
