"""Rewrites schemas for Anthropic's strict mode, whose limits count across a whole request.

A constraint that has to be dropped is still checked when the call is validated.
"""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from toolchat.core.tools import Json
from toolchat.dialects.schemas.basics import add_remark, has_type
from toolchat.dialects.schemas.identity_cache import cache_by_identity
from toolchat.dialects.schemas.strict import NotStrictError, StrictForm
from toolchat.dialects.writing.definitions import STRICT_REFUSED, fit_parameters
from toolchat.dialects.writing.request import Request
from toolchat.util.text import to_json

TOOLS = "strict tools"
OPTIONAL = "optional parameters"
UNIONS = "parameters of a union type"
LIMITS = {TOOLS: 20, OPTIONAL: 24, UNIONS: 16}

_TYPING_KEYWORDS = frozenset({"type", "anyOf", "oneOf", "enum", "const"})
_STRUCTURE_KEYWORDS = frozenset(
    {"anyOf", "oneOf", "items", "properties", "required", "additionalProperties"}
)
_REFUSED_KEYWORDS = ("allOf", "if", "dependentSchemas", "patternProperties", "prefixItems")
_KEPT_FORMATS = (
    *("date-time", "time", "date", "duration"),
    *("email", "hostname", "uri", "ipv4", "ipv6", "uuid"),
)


@dataclass(frozen=True)
class StrictPlan:
    """Which tools of a request are strict. Both mappings go by the tool's name."""

    schemas: dict[str, Json]
    lax_reasons: dict[str, str]


def plan_strict(request: Request) -> StrictPlan:
    """Make as many tools strict as fit: the simplest first, and the deferred ones last."""
    plan = StrictPlan(schemas={}, lax_reasons={})
    if not request.profile.strict:
        return plan

    costs: dict[str, Counter[str]] = {}
    for spec in request.tools:
        if spec.declaration and spec.declaration.is_in("messages"):
            continue
        if spec.is_strict_refused:
            plan.lax_reasons[spec.name] = STRICT_REFUSED
            continue
        form, cost = _find_strict_form(fit_parameters(spec, request.profile))
        if form.schema is None:
            plan.lax_reasons[spec.name] = str(form.problem)
        else:
            plan.schemas[spec.name] = form.schema
            costs[spec.name] = cost

    used: Counter[str] = Counter()
    for name in sorted(costs, key=lambda name: (name in request.deferred, costs[name].total())):
        passed_limit = _find_passed_limit(used + costs[name])
        if passed_limit is None:
            used += costs[name]
        else:
            del plan.schemas[name]
            plan.lax_reasons[name] = f"the request would have more than {passed_limit}"
    return plan


@cache_by_identity
def _find_strict_form(schema: Json) -> tuple[StrictForm, Counter[str]]:
    converter = _Converter()
    try:
        form = StrictForm(converter.convert(schema, path=""))
    except NotStrictError as error:
        form = StrictForm(problem=str(error))
    return form, converter.cost


def _find_passed_limit(used: Counter[str]) -> str | None:
    for noun, limit in LIMITS.items():
        if used[noun] > limit:
            return f"{limit} {noun}"
    return None


class _Converter:
    """Converts the schema of one tool, and counts what it takes of the request's limits."""

    def __init__(self) -> None:
        self.cost = Counter({TOOLS: 1})

    def convert(self, schema: Any, path: str) -> Json:
        """Convert one schema, or raise NotStrictError. `path` names it in messages."""
        label = path or "the arguments"
        _check_keywords(schema, label)
        strict = _copy_constraints(schema)

        union = schema.get("anyOf") or schema.get("oneOf")
        if union:
            if "properties" in schema or "items" in schema:
                raise NotStrictError(f"{label} has both a union and a shape of its own")
            strict.pop("type", None)
            return strict | {"anyOf": [self.convert(branch, path) for branch in union]}

        if has_type(schema, "array"):
            strict["items"] = self.convert(schema.get("items"), f"an item of {label}")
        if has_type(schema, "object"):
            _check_closed(schema, label)
            strict |= self._convert_properties(schema, path)
        return strict

    def _convert_properties(self, schema: Json, path: str) -> Json:
        required = schema.get("required", [])
        properties = {}
        for name, child in schema.get("properties", {}).items():
            strict = self.convert(child, f"{path}.{name}" if path else name)
            if name not in required:
                self.cost[OPTIONAL] += 1
            if "anyOf" in strict or isinstance(strict.get("type"), list):
                self.cost[UNIONS] += 1
            properties[name] = strict
        return {"properties": properties, "required": required, "additionalProperties": False}


def _check_keywords(schema: object, label: str) -> None:
    # All other references were inlined when the tool was loaded.
    if isinstance(schema, dict) and "$ref" in schema:
        raise NotStrictError(f"{label} is recursive")
    if not isinstance(schema, dict) or _TYPING_KEYWORDS.isdisjoint(schema):
        raise NotStrictError(f"{label} has no type")
    for keyword in _REFUSED_KEYWORDS:
        if keyword in schema:
            raise NotStrictError(f"{label} uses {keyword}")
    for value in [*schema.get("enum", ()), schema.get("const")]:
        if isinstance(value, dict | list):
            raise NotStrictError(f"{label} has an object or an array as a fixed value")


def _check_closed(schema: Json, label: str) -> None:
    """Closing an object must not rule out the keys that it is meant to take."""
    takes_any_key = schema.get("additionalProperties", "properties" not in schema) is not False
    requires_unlisted_key = not set(schema.get("required", ())) <= set(schema.get("properties", ()))
    if takes_any_key or requires_unlisted_key:
        raise NotStrictError(f"{label} is an open dict")


def _copy_constraints(schema: Json) -> Json:
    """Copy the constraints that strict mode has, and tell of the others in the description."""
    strict = {}
    notes = []
    for keyword, value in schema.items():
        if _is_kept(keyword, value):
            strict[keyword] = value
        elif keyword not in _STRUCTURE_KEYWORDS and value is not None:
            notes.append(f"{keyword}: {to_json(value)}")

    # The server refuses a list of types beside fixed values, which say all that the list does.
    has_fixed_values = "enum" in strict or "const" in strict
    if has_fixed_values and isinstance(strict.get("type"), list):
        del strict["type"]
    if notes:
        return add_remark(strict, "; ".join(notes))
    return strict


def _is_kept(keyword: str, value: object) -> bool:
    if keyword == "format":
        return value in _KEPT_FORMATS
    if keyword == "minItems":
        return value in (0, 1)
    return keyword in ("type", "description", "enum", "const")
