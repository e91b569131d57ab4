"""Closes the gaps in pydantic's validation: it drops a misspelt key, and checks no default."""

import inspect
from typing import Any

from pydantic import BaseModel, TypeAdapter
from pydantic_core import SchemaValidator, core_schema

from toolchat.sdk.context import Context
from toolchat.sdk.resources import KIND_KEY, ResourceKind

_WITH_KEYS = ("model", "typed-dict", "dataclass")
# These parts of a core schema hold the plugin's own values, or play no part in validation.
_NOT_SCHEMAS = ("default", "expected", "members", "metadata", "serialization")
_COMPLETE = "__pydantic_complete__"


def tighten(model: type[BaseModel]) -> None:
    """Give our model a stricter validator. The plugin's own classes keep theirs."""
    classes: set[type] = set()
    schema = _close(model.__pydantic_core_schema__, classes)
    if any(issubclass(each, Context) for each in classes):
        raise TypeError("a Context must be a parameter of its own, or the model would fill it in")
    # From 2.11 on, pydantic takes a complete class's own validator and ignores the schema.
    complete = [each for each in classes if vars(each).get(_COMPLETE)]
    for each in complete:
        setattr(each, _COMPLETE, False)
    try:
        model.__pydantic_validator__ = SchemaValidator(schema)
    finally:
        for each in complete:
            setattr(each, _COMPLETE, True)


def create_validator(hint: Any) -> SchemaValidator:
    return SchemaValidator(_close(TypeAdapter(hint).core_schema, set()))


def find_kinds(schema: object) -> set[ResourceKind]:
    """Find the kinds of the marked types in a schema, at any depth."""
    kinds = set()
    if isinstance(schema, dict):
        if KIND_KEY in schema:
            kinds.add(schema[KIND_KEY])
        schema = list(schema.values())
    if isinstance(schema, list | tuple):
        for part in schema:
            kinds |= find_kinds(part)
    return kinds


def _close(part: Any, classes: set[type]) -> Any:
    """Copy a part of a core schema, and note the classes in it."""
    if type(part) in (list, tuple):
        return type(part)(_close(item, classes) for item in part)
    if not isinstance(part, dict):
        return part
    if not isinstance(part.get("type"), str):  # It maps names to fields.
        return {name: _close(item, classes) for name, item in part.items()}

    copy = {
        key: item if key in _NOT_SCHEMAS else _close(item, classes) for key, item in part.items()
    }
    if copy.get("extra_behavior") == "ignore":
        copy["extra_behavior"] = "forbid"
    if copy["type"] == "typed-dict":
        _check_marked_defaults(list(copy["fields"].values()))
    if copy["type"] == "arguments":  # This is a named tuple.
        _check_marked_defaults(copy["arguments_schema"])
    if copy["type"] in _WITH_KEYS:
        config = copy.setdefault("config", {})
        if config.get("extra_fields_behavior") != "allow":
            config["extra_fields_behavior"] = "forbid"
        if "cls" in copy:
            classes.add(copy["cls"])
        if copy.get("custom_init") and config["extra_fields_behavior"] == "forbid":
            return _check_keys_first(copy)
    return copy


def _check_keys_first(schema: dict[str, Any]) -> Any:
    """A model with an `__init__` of its own is validated by its own rules, whatever the schema."""
    model = schema["cls"]
    known = set(inspect.signature(model.__init__).parameters) | set(model.model_fields)
    for field in model.model_fields.values():
        aliases = getattr(field.validation_alias, "choices", [field.validation_alias])
        known.update(getattr(alias, "path", [alias])[0] for alias in aliases)

    def check(value: object) -> object:
        for key in value if isinstance(value, dict) else ():
            if key not in known:
                raise ValueError(f"{key}: no such parameter")
        return value

    reference = schema.pop("ref", None)
    return core_schema.no_info_before_validator_function(check, schema, ref=reference)


def _check_marked_defaults(members: list[dict[str, Any]]) -> None:
    """The collector finds the defaults of models and dataclasses, but cannot tell these apart."""
    for member in members:
        schema = member["schema"]
        has_default = schema["type"] == "default" and schema.get("default", ...) is not None
        if has_default and find_kinds(schema):
            schema["validate_default"] = True
