"""Makes a misspelt key an error at any depth, where pydantic's default is to drop it."""

from typing import Any

from pydantic import BaseModel
from pydantic_core import SchemaValidator

_WITH_KEYS = ("model", "typed-dict", "dataclass")
# These parts of a core schema hold the plugin's own values, or play no part in validation.
_NOT_SCHEMAS = ("default", "expected", "members", "metadata", "serialization")
_COMPLETE = "__pydantic_complete__"


def forbid_unknown_keys(model: type[BaseModel]) -> None:
    """Give our model a stricter validator. The plugin's own classes keep theirs."""
    classes: set[type] = set()
    schema = _close(model.__pydantic_core_schema__, classes)
    # From 2.11 on, pydantic takes a complete class's own validator and ignores the schema.
    complete = [each for each in classes if vars(each).get(_COMPLETE)]
    for each in complete:
        setattr(each, _COMPLETE, False)
    try:
        model.__pydantic_validator__ = SchemaValidator(schema)
    finally:
        for each in complete:
            setattr(each, _COMPLETE, True)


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
    if copy["type"] in _WITH_KEYS:
        config = copy.setdefault("config", {})
        if config.get("extra_fields_behavior") != "allow":
            config["extra_fields_behavior"] = "forbid"
        if "cls" in copy:
            classes.add(copy["cls"])
    return copy
