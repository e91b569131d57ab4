"""Reads the schema of a form as fields."""

import re
from collections.abc import Callable
from dataclasses import replace

from pydantic import ValidationError

from toolchat.core.forms import Form
from toolchat.core.tools import Json
from toolchat.dialects.forms.fields import Choice, FormError, FormField, Kind, Rules, Value
from toolchat.dialects.schemas.basics import omit, resolve_reference
from toolchat.util.text import one_line, to_json

MAX_FIELDS = 50
MAX_CHOICES = 1000
MAX_LABEL_CHARS = 200
_MAX_NAME_CHARS = 60

_KINDS: dict[str, Kind] = {"string": "string", "integer": "integer", "number": "number"}
_SECRET_NAME = re.compile(
    r"pass(w|phrase|code)|secret(?!ar)|token$|(api|access).?key"
    r"|(?<![a-z])(pin|otp|cvv|cvc)(?![a-z])",
    re.IGNORECASE,
)


def read_fields(form: Form, mask: Callable[[str], str]) -> list[FormField]:
    """Return the fields, with their texts masked, or raise FormError. This blocks."""
    properties = form.schema.get("properties", {})
    required = form.schema.get("required") or []
    if not isinstance(properties, dict) or not isinstance(required, list):
        raise FormError("its schema is not that of an object")
    if len(properties) > MAX_FIELDS:
        raise FormError(f"it has {len(properties)} fields, and the limit is {MAX_FIELDS}")
    for name in required:
        if not isinstance(name, str) or name not in properties:
            raise FormError(f"it requires {_quote(name)}, which is not among its fields")

    fields = []
    for name, schema in properties.items():
        try:
            fields.append(_read_field(name, schema, form, mask))
        except ValidationError as error:
            [keyword, *_] = error.errors()[0]["loc"]
            raise FormError(f"its field {_quote(name)} has an invalid {keyword}") from None
        except FormError as error:
            raise FormError(f"its field {_quote(name)} {error}") from None
    return fields


def _read_field(name: str, schema: object, form: Form, mask: Callable[[str], str]) -> FormField:
    rules = _read_rules(schema, form.schema)
    kind: Kind
    if rules.type == "array":
        kind = "choices"
        choices = _list_choices(_read_rules(rules.items, form.schema))
        if not choices or not all(isinstance(choice.value, str) for choice in choices):
            raise FormError("is a list with no texts to choose from")
    elif choices := _list_choices(rules):
        kind = "choice"
    elif rules.type in _KINDS:
        kind = _KINDS[rules.type]
    else:
        raise FormError("is not a text, a number, a boolean or a choice")
    if len(choices) > MAX_CHOICES:
        raise FormError(f"has {len(choices)} choices, and the limit is {MAX_CHOICES}")

    is_marked_secret = name in form.secret_fields or rules.write_only or rules.format == "password"
    shows_key = isinstance(rules.default, str) and mask(rules.default) != rules.default
    is_named_secret = any(_SECRET_NAME.search(each) for each in (name, rules.title or ""))
    is_secret = is_marked_secret or shows_key or is_named_secret
    field = FormField(
        name=name,
        title=one_line(mask(rules.title or name), MAX_LABEL_CHARS),
        description=mask(rules.description or ""),
        kind=kind,
        is_required=name in (form.schema.get("required") or []),
        is_secret=is_secret and kind == "string",
        choices=[
            Choice(choice.value, one_line(mask(choice.label), MAX_LABEL_CHARS))
            for choice in choices
        ],
        default=None,
        rules=rules,
    )
    # A default that breaks the schema is no answer.
    return replace(field, default=rules.default) if field.takes(rules.default) else field


def _read_rules(schema: object, root: Json) -> Rules:
    """Also read what pydantic and zod write for an enum class, and for a value that may be null."""
    if not isinstance(schema, dict):
        raise FormError("has no schema")
    members = schema.get("anyOf")
    if isinstance(members, list) and {"type": "null"} in members:
        others = [member for member in members if member != {"type": "null"}]
        is_one_schema = len(others) == 1 and isinstance(others[0], dict)
        schema = omit(schema, "anyOf")
        schema = (others[0] if is_one_schema else {"anyOf": others}) | schema
    reference = schema.get("$ref")
    if isinstance(reference, str):
        schema = omit(resolve_reference(root, reference), "title") | schema
    if isinstance(schema.get("type"), list):
        types = [each for each in schema["type"] if each != "null"]
        schema = schema | {"type": types[0] if types else None}
    return Rules.model_validate(schema)


def _list_choices(rules: Rules) -> list[Choice]:
    labelled: list[tuple[Value | None, str | None]]
    if members := rules.one_of or rules.any_of:
        labelled = [(member.const, member.title) for member in members]
    elif rules.const is not None:
        labelled = [(rules.const, None)]
    elif rules.enum:
        names = dict(enumerate(rules.enum_names or []))
        labelled = [(value, names.get(index)) for index, value in enumerate(rules.enum)]
    elif rules.type == "boolean":
        labelled = [(True, None), (False, None)]
    else:
        labelled = []
    return [Choice(value, label or _label(value)) for value, label in labelled if value is not None]


def _label(value: Value) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return str(value) or "(empty)"


def _quote(name: object) -> str:
    return one_line(to_json(name), _MAX_NAME_CHARS)
