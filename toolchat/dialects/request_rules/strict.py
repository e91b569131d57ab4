"""The rules of strict mode. They are given only schemas that `check_schema` finds sound."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from toolchat.core.tools import Json
from toolchat.dialects.paths import JsonPath
from toolchat.dialects.request_rules.review import Review, locate, quote
from toolchat.dialects.schemas import strict as openai
from toolchat.dialects.schemas.basics import has_type
from toolchat.dialects.schemas.walk import walk

_TYPING_KEYWORDS = ("type", "$ref", "anyOf", "enum", "const")
_REFUSED_BY_BOTH = (
    *("oneOf", "not", "if", "dependentRequired", "dependentSchemas"),
    *("uniqueItems", "propertyNames"),
)
_REFUSED_BY_OPENAI = (*_REFUSED_BY_BOTH, "allOf")
_REFUSED_BY_ANTHROPIC = (
    *_REFUSED_BY_BOTH,
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "maxItems"),
)
_LOOKAROUND = re.compile(r"(?<!\\)\(\?<?[=!]")
_DESCRIBE_IT = "say it in the description"


class _Flaw(NamedTuple):
    path: JsonPath
    what: str
    fix: str


def check_openai_strict(review: Review, path: JsonPath, root: Json, tool: str) -> None:
    flaws = [
        flaw for place, each, _ in walk(path, root) for flaw in _find_openai(place, each, root)
    ]
    _report(review, "OpenAI", tool, [*flaws, *_find_excess(path, root)])


def check_anthropic_strict(review: Review, path: JsonPath, root: Json, tool: str) -> None:
    flaws = [flaw for place, each, _ in walk(path, root) for flaw in _find_anthropic(place, each)]
    if _is_recursive(root):
        flaws.append(_Flaw(path, "a recursive definition", "write it out to a fixed depth"))
    _report(review, "Anthropic", tool, flaws)


def _report(review: Review, provider: str, tool: str, flaws: list[_Flaw]) -> None:
    """A schema that was not written for strict mode is one fault, however often it shows."""
    if not flaws:
        return
    first = flaws[0]
    more = f" (the first of {len(flaws):,} such flaws)" if len(flaws) > 1 else ""
    review.add(
        "strict-schema",
        first.path,
        f"The tool {quote(tool)} is strict, and {provider}'s strict mode refuses "
        f"{first.what}{more}.",
        f"Either {first.fix}, or set `strict` to false.",
    )


def _find_shared(path: JsonPath, schema: Json, refused: tuple[str, ...]) -> Iterator[_Flaw]:
    for keyword in refused:
        if keyword in schema:
            fix = "use `anyOf`" if keyword == "oneOf" else _DESCRIBE_IT
            yield _Flaw((*path, keyword), f"`{keyword}`", fix)
    if has_type(schema, "object") and schema.get("additionalProperties") is not False:
        place = locate(path, schema, "additionalProperties")
        yield _Flaw(place, "an object that takes other keys", 'set "additionalProperties": false')
    if _LOOKAROUND.search(schema.get("pattern", "")):
        yield _Flaw((*path, "pattern"), "a lookaround in a pattern", _DESCRIBE_IT)


def _find_openai(path: JsonPath, schema: Json, root: Json) -> Iterator[_Flaw]:
    yield from _find_shared(path, schema, _REFUSED_BY_OPENAI)
    if "$ref" in schema and len(schema) > 1 and schema is not root:
        yield _Flaw(path, "a `$ref` with keywords beside it", "wrap the `$ref` in an `anyOf`")
    if not any(keyword in schema for keyword in (*_TYPING_KEYWORDS, *_REFUSED_BY_OPENAI)):
        yield _Flaw(path, "a value with no type", "give it one")
    has_format = "format" in schema and has_type(schema, "string")
    if has_format and schema["format"] not in openai.KEPT_FORMATS:
        yield _Flaw((*path, "format"), f"the format {quote(schema['format'])}", _DESCRIBE_IT)
    if has_type(schema, "object"):
        yield from _find_optional(path, schema)


def _find_optional(path: JsonPath, schema: Json) -> Iterator[_Flaw]:
    properties = schema.get("properties", {})
    required = dict.fromkeys(schema.get("required", ()))
    for name in properties:
        if name not in required:
            fix = "list it in `required` and let its type be null too"
            yield _Flaw((*path, "properties", name), f"the optional property {quote(name)}", fix)
    for name in required:
        if name not in properties:
            what = f"{quote(name)} in `required` but not in `properties`"
            yield _Flaw((*path, "required"), what, "describe it")


def _find_excess(path: JsonPath, root: Json) -> Iterator[_Flaw]:
    totals: Counter[tuple[int, str]] = Counter()
    for place, schema, _ in walk((), root):
        names = schema.get("properties", ())
        values = schema.get("enum", ())
        chars = sum(len(each) for each in (*names, *values) if isinstance(each, str))
        totals[openai.MAX_PROPERTIES, "properties"] += len(names)
        totals[openai.MAX_ENUM_VALUES, "enum values"] += len(values)
        totals[openai.MAX_NAME_AND_VALUE_CHARS, "characters of names and values"] += chars
        if len(values) > openai.MAX_SMALL_ENUM_VALUES:
            key = (openai.MAX_LARGE_ENUM_CHARS, "characters in a large enum")
            totals[key] = max(totals[key], chars)
        if has_type(schema, "object"):
            key = (openai.MAX_LEVELS, "levels of objects")
            totals[key] = max(totals[key], _count_levels(place))
    for (limit, noun), total in totals.items():
        if total > limit:
            yield _Flaw(path, f"{total:,} {noun}", f"keep to {limit:,}")


def _count_levels(place: JsonPath) -> int:
    levels = 1
    steps = iter(place)
    for step in steps:
        if step == "properties":
            levels += 1
            next(steps, None)  # A property may itself be named `properties`.
    return levels


def _find_anthropic(path: JsonPath, schema: Json) -> Iterator[_Flaw]:
    yield from _find_shared(path, schema, _REFUSED_BY_ANTHROPIC)
    if schema.get("minItems", 0) > 1:
        yield _Flaw((*path, "minItems"), "a `minItems` above 1", _DESCRIBE_IT)


def _is_recursive(root: Json) -> bool:
    targets: dict[str, set[str]] = defaultdict(set)
    for place, schema, _ in walk((), root):
        if "$ref" in schema:
            is_in_definition = place[:1] in (("$defs",), ("definitions",))
            owner = f"#/{place[0]}/{place[1]}" if is_in_definition else "#"
            targets[owner].add(schema["$ref"])
    try:
        TopologicalSorter(targets).prepare()
    except CycleError:
        return True
    return False
