"""Knows what value each keyword of 2020-12 takes, and drops or respells any other."""

from collections.abc import Callable
from typing import Any

from toolchat.core.tools import Json
from toolchat.dialects.schemas.basics import (
    NAMED_SCHEMAS_KEYWORDS,
    SCHEMA_KEYWORDS,
    SCHEMA_LIST_KEYWORDS,
)
from toolchat.toolsets.schemas.mends import Mends

# Hand-written schemas borrow the names of their own language.
_SPELLINGS_BY_TYPE = {
    "string": ("string", "str", "text"),
    "integer": ("integer", "int", "int32", "int64", "long"),
    "number": ("number", "float", "double", "decimal"),
    "boolean": ("boolean", "bool"),
    "array": ("array", "list", "tuple"),
    "object": ("object", "dict", "map"),
    "null": ("null", "none"),
}


def _is_text(value: object) -> bool:
    return isinstance(value, str)


def _is_flag(value: object) -> bool:
    return isinstance(value, bool)


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _is_positive(value: Any) -> bool:
    return _is_number(value) and value > 0


def _is_count(value: Any) -> bool:
    return _is_number(value) and value >= 0 and value == int(value)


def _is_filled_list(value: object) -> bool:
    return isinstance(value, list) and bool(value)


def _is_names(value: object) -> bool:
    return isinstance(value, list) and all(map(_is_text, value))


def _is_names_by_name(value: object) -> bool:
    return isinstance(value, dict) and all(map(_is_names, value.values()))


_TEXT_KEYWORDS = (
    "title",
    "description",
    "$comment",
    "format",
    "pattern",
    "contentEncoding",
    "contentMediaType",
)
_COUNT_KEYWORDS = (
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "minContains",
    "maxContains",
    "minProperties",
    "maxProperties",
)
_CHECKS: dict[str, Callable[[Any], bool]] = {
    **dict.fromkeys(_TEXT_KEYWORDS, _is_text),
    **dict.fromkeys(_COUNT_KEYWORDS, _is_count),
    **dict.fromkeys(("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"), _is_number),
    **dict.fromkeys(("uniqueItems", "deprecated", "readOnly", "writeOnly"), _is_flag),
    **dict.fromkeys(SCHEMA_KEYWORDS, lambda value: isinstance(value, dict | bool | str)),
    **dict.fromkeys(SCHEMA_LIST_KEYWORDS, _is_filled_list),
    **dict.fromkeys(NAMED_SCHEMAS_KEYWORDS, lambda value: isinstance(value, dict)),
    **dict.fromkeys(("const", "default"), lambda value: True),
    "multipleOf": _is_positive,
    "enum": _is_filled_list,
    "examples": lambda value: isinstance(value, list),
    "required": _is_names,
    "dependentRequired": _is_names_by_name,
    "dependencies": lambda value: False,
}


def keep_valid_keywords(schema: Json, place: str, mends: Mends) -> Json:
    """Return a copy that the meta-schema accepts, but for its subschemas."""
    valid: Json = {}
    for keyword, value in schema.items():
        if keyword == "type":
            valid |= _respell_type(value, place, mends)
        elif keyword not in _CHECKS:
            # An unknown keyword is only a remark. One that holds schemas could hold references.
            if not _holds_objects(value):
                valid[keyword] = value
        elif _CHECKS[keyword](value):
            valid[keyword] = value
        else:
            mends.add(place, f"dropped an invalid {keyword}")

    if "required" in valid:
        valid["required"] = list(dict.fromkeys(valid["required"]))
    if "dependentRequired" in valid:
        pairs = valid["dependentRequired"].items()
        valid["dependentRequired"] = {name: list(dict.fromkeys(names)) for name, names in pairs}
    return valid


def _holds_objects(value: object) -> bool:
    if isinstance(value, list):
        return any(map(_holds_objects, value))
    return isinstance(value, dict)


def _respell_type(declared: object, place: str, mends: Mends) -> Json:
    spellings = declared if isinstance(declared, list) else [declared]
    types = list(dict.fromkeys(map(_find_type, spellings)))
    if declared is None or not types or None in types:
        mends.add(place, "dropped a type that JSON does not have")
        return {}
    if types != spellings:
        mends.add(place, "respelled the type")
    return {"type": types if isinstance(declared, list) else types[0]}


def _find_type(spelling: object) -> str | None:
    for json_type, spellings in _SPELLINGS_BY_TYPE.items():
        if str(spelling).lower() in spellings:
            return json_type
    return None
