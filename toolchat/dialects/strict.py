"""A schema in the subset that OpenAI's strict mode accepts. Dropped constraints are still checked here."""

from typing import Any

from toolchat.text import to_json
from toolchat.wire.schemas import Schema, allows, alternatives, target

_KEPT = (
    *("type", "description", "enum", "const", "pattern", "multipleOf", "minItems", "maxItems"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
)
_SAID_IN_WORDS = ("default", "examples", "minLength", "maxLength", "uniqueItems", "format")
_FORMATS = {"date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"}
_REFUSED = ("allOf", "not", "if", "dependentRequired", "dependentSchemas", "patternProperties", "prefixItems")
_LIMITS = {"levels": 10, "properties": 5000, "enum values": 1000, "characters of names and values": 120_000}


class NotStrict(Exception):
    pass


def strict_problem(schema: Schema) -> str:
    """Why a schema has to be sent lax, or nothing."""
    try:
        to_strict(schema)
    except NotStrict as reason:
        return str(reason)
    return ""


def to_strict(root: Schema) -> Schema:
    if "anyOf" in root or "oneOf" in root:
        raise NotStrict("the arguments are a union, not one object")
    converter = _Converter(root)
    strict = converter.convert(root, "", 0)
    if definitions := root.get("$defs"):
        strict["$defs"] = {name: converter.convert(each, name, 0) for name, each in definitions.items()}
    return strict


class _Converter:
    def __init__(self, root: Schema) -> None:
        self._root = root
        self._totals = dict.fromkeys(_LIMITS, 0)

    def _count(self, what: str, amount: int) -> None:
        self._totals[what] = amount if what == "levels" else self._totals[what] + amount
        if self._totals[what] > _LIMITS[what]:
            raise NotStrict(f"the schema has more than {_LIMITS[what]:,} {what}")

    def convert(self, schema: Any, where: str, level: int) -> Schema:
        label = where or "the arguments"
        if not isinstance(schema, dict) or not schema.keys() & {"type", "$ref", "anyOf", "oneOf", "enum", "const"}:
            raise NotStrict(f"{label} has no type")
        if refused := next((key for key in _REFUSED if key in schema), None):
            raise NotStrict(f"{label} uses {refused}")
        strict = {key: schema[key] for key in _KEPT if key in schema}
        if schema.get("format") in _FORMATS:
            strict["format"] = schema["format"]
        notes = [f"{k}: {to_json(schema[k])}" for k in _SAID_IN_WORDS if schema.get(k) is not None and k not in strict]
        if notes:
            strict["description"] = f"{strict.get('description', '')} ({'; '.join(notes)})".strip()
        if "$ref" in schema:
            if not target(self._root, schema["$ref"]):
                raise NotStrict(f"{label} refers to a missing definition")
            reference = {"$ref": schema["$ref"]}  # It may have no siblings.
            return strict | {"anyOf": [reference]} if strict else reference
        self._count_values(schema.get("enum", ()), label)
        if branches := schema.get("anyOf") or schema.get("oneOf"):
            strict["anyOf"] = [self.convert(branch, where, level) for branch in branches]
        if "type" in schema and allows([schema], "array"):
            strict["items"] = self.convert(schema.get("items"), f"an item of {label}", level)
        if "type" in schema and allows([schema], "object"):
            strict |= self._closed(schema, where, level + 1)
        return strict

    def _count_values(self, values: list[Any], label: str) -> None:
        characters = sum(len(str(value)) for value in values)
        if len(values) > 250 and characters > 15_000:
            raise NotStrict(f"the enum of {label} is over 15,000 characters long")
        self._count("enum values", len(values))
        self._count("characters of names and values", characters)

    def _closed(self, schema: Schema, where: str, level: int) -> Schema:
        if schema.get("additionalProperties", "properties" not in schema) is not False:
            raise NotStrict(f"{where or 'the arguments'} is an open dict")
        self._count("levels", level)
        properties = {}
        for name, child in schema.get("properties", {}).items():
            self._count("properties", 1)
            self._count("characters of names and values", len(name))
            strict = self.convert(child, f"{where}.{name}" if where else name, level)
            if name not in schema.get("required", ()) and not allows(list(alternatives(child, self._root)), "null"):
                described = {"description": strict.pop("description")} if "description" in strict else {}
                branches = strict["anyOf"] if list(strict) == ["anyOf"] else [strict]
                strict = described | {"anyOf": [*branches, {"type": "null"}]}
            properties[name] = strict
        return {"properties": properties, "required": list(properties), "additionalProperties": False}
