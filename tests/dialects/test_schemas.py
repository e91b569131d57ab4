"""Schemas made plain and strict, and arguments brought back to them."""

import json
from typing import Literal

import pytest
from jsonschema import Draft202012Validator
from pydantic import BaseModel, Field

from toolchat.dialects.calls.conform import conform
from toolchat.dialects.schemas import basics as schemas
from toolchat.dialects.schemas.basics import allows_type, alternatives, simplify
from toolchat.dialects.schemas.strict import strict_problem, to_strict

STRING = {"type": "string"}


class Cat(BaseModel):
    kind: Literal["cat"]
    lives: int = 9


class Dog(BaseModel):
    kind: Literal["dog"]
    lives: int | None = 1


class Tree(BaseModel):
    title: str
    pet: Cat | Dog = Field(discriminator="kind")
    children: list["Tree"] = []


class Forest(BaseModel):
    root: Tree


FOREST = simplify(Forest.model_json_schema())
LEAF = {"title": "b", "pet": {"kind": "dog", "lives": None}, "children": None}
SENT = {"root": {"title": "a", "pet": {"kind": "cat", "lives": None}, "children": [LEAF]}}


def object_of(**properties):
    return {"type": "object", "properties": properties}


def nest(levels):
    schema = STRING
    for _ in range(levels):
        schema = object_of(inner=schema)
    return schema


def test_only_a_recursive_definition_is_kept():
    assert list(FOREST["$defs"]) == ["Tree"]


def test_a_title_is_dropped_but_not_a_property_or_a_default_of_that_name():
    schema = object_of(title={"title": "Title", "default": {"title": "a"}})

    assert simplify(schema) == object_of(title={"default": {"title": "a"}})


def test_kept_definitions_of_one_name_stay_apart():
    schema = object_of(a={"$ref": "#/$defs/N"}, b={"$ref": "#/definitions/N"})
    for place in ("$defs", "definitions"):
        schema[place] = {"N": object_of(next={"$ref": f"#/{place}/N"})}

    assert list(simplify(schema)["$defs"]) == ["N", "N1"]


def test_references_that_double_are_inlined_only_up_to_a_limit(monkeypatch):
    monkeypatch.setattr(schemas, "MAX_INLINED_REFERENCES", 20)
    definitions = {}
    for level in range(12):
        below = {"$ref": f"#/$defs/{level + 1}"}
        definitions[str(level)] = object_of(left=below, right=below)
    schema = {"$ref": "#/$defs/0", "$defs": definitions}

    assert len(json.dumps(simplify(schema))) < 10_000


def test_a_reference_to_itself_allows_anything():
    assert alternatives({"$ref": "#"}, {"$ref": "#"}) == [{}]


@pytest.mark.parametrize(
    ("schema", "is_nullable"),
    [
        ({}, True),
        (STRING, False),
        ({"type": ["string", "null"]}, True),
        ({"anyOf": [STRING, {"type": "null"}]}, True),
        ({"enum": ["a"]}, False),
        ({"enum": ["a", None]}, True),
        ({"const": "a"}, False),
    ],
)
def test_null_is_allowed_by_type_or_by_value(schema, is_nullable):
    assert allows_type(alternatives(schema, {}), "null") == is_nullable


def test_a_strict_schema_takes_null_for_what_is_optional():
    assert Draft202012Validator(to_strict(FOREST)).is_valid(SENT)


@pytest.mark.parametrize(
    "wrong",
    [
        pytest.param(SENT | {"extra": 1}, id="an extra key"),
        pytest.param({"root": {"title": "a", "pet": LEAF["pet"]}}, id="a missing key"),
    ],
)
def test_a_strict_schema_takes_exactly_its_keys(wrong):
    assert not Draft202012Validator(to_strict(FOREST)).is_valid(wrong)


def test_a_constraint_that_strict_mode_lacks_is_said_in_words():
    schema = object_of(day=STRING | {"description": "When.", "format": "date", "minLength": 1})

    assert to_strict(schema)["properties"]["day"] == {
        "description": "When. (minLength: 1)",
        "anyOf": [STRING | {"format": "date"}, {"type": "null"}],
    }


def test_a_schema_that_can_be_strict_has_no_problem():
    assert strict_problem(FOREST) is None


@pytest.mark.parametrize(
    ("field", "problem"),
    [
        ({"type": "object"}, "field is an open dict"),
        (object_of() | {"additionalProperties": True}, "field is an open dict"),
        ({}, "field has no type"),
        ({"type": "array", "prefixItems": []}, "field uses prefixItems"),
        ({"$ref": "other.json"}, "field refers to a missing definition"),
        ({"$ref": "#/$defs/Gone"}, "field refers to a missing definition"),
        ({"enum": ["x" * 60] * 251}, "the enum of field is over 15,000 characters long"),
        ({"enum": list(range(1001))}, "the schema has more than 1,000 enum values"),
        (nest(10), "the schema has more than 10 levels"),
    ],
)
def test_what_cannot_be_strict_says_why(field, problem):
    assert strict_problem(object_of(field=field)) == problem


def test_a_union_of_arguments_cannot_be_strict():
    assert "a union" in strict_problem({"anyOf": [object_of()]})


def test_a_null_from_strict_mode_becomes_the_default():
    root = Forest.model_validate(conform(SENT, FOREST).arguments).root

    assert root.pet.lives == 9
    assert root.children[0].children == []


def test_a_null_that_the_schema_allows_is_kept():
    root = Forest.model_validate(conform(SENT, FOREST).arguments).root

    assert root.children[0].pet.lives is None


@pytest.mark.parametrize(
    ("json_type", "sent", "expected"),
    [("string", "[1]", "[1]"), ("array", "[1]", [1]), ("array", "[1", "[1"), ("object", "{}", {})],
)
def test_json_in_a_string_is_decoded_only_where_no_string_is_allowed(json_type, sent, expected):
    schema = object_of(value={"type": json_type})

    assert conform({"value": sent}, schema).arguments == {"value": expected}
