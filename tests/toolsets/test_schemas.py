"""Schemas as real servers write them, mended for the wire and kept exact for validation."""

import json
import random
from contextlib import suppress

import pytest
from jsonschema import Draft202012Validator

from toolchat.core.tools import ToolSpec
from toolchat.dialects.calls.conform import conform
from toolchat.dialects.markers.prompt import describe_tool
from toolchat.dialects.schemas.defaults import drop_defaults, fill_defaults
from toolchat.dialects.schemas.strict import NotStrictError, strict_problem, to_strict
from toolchat.toolsets.schemas import UnusableSchemaError, mend_schema

TEXT = {"type": "string"}
WHOLE = {"type": "integer"}
DRAFT_7 = {"$schema": "http://json-schema.org/draft-07/schema#"}
REFUSED_AT_THE_ROOT = {"anyOf", "oneOf", "allOf", "not", "enum", "const", "$ref"}


def object_of(*required, **properties):
    schema = {"type": "object", "properties": properties}
    if required:
        schema["required"] = list(required)
    return schema


def fits(schema, value):
    return Draft202012Validator(schema).is_valid(value)


def assert_sendable(schema):
    Draft202012Validator.check_schema(schema)
    assert schema["type"] == "object"
    assert REFUSED_AT_THE_ROOT.isdisjoint(schema)


def test_a_tidy_schema_is_sent_as_it_is():
    schema = object_of("a", a=TEXT | {"pattern": r"^[a-z+]+(?:\.\d{2})?$"}, b={"anyOf": [WHOLE]})

    mended = mend_schema(schema)

    assert mended.sent == schema
    assert mended.mends == []


@pytest.mark.parametrize(
    ("written", "sent", "mend"),
    [
        ({"minimum": 0, "exclusiveMinimum": True}, {"exclusiveMinimum": 0}, "draft-04"),
        ({"maximum": 9, "exclusiveMaximum": False}, {"maximum": 9}, "draft-04"),
        (TEXT | {"id": "urn:a"}, TEXT, "draft-04 id"),
        (object_of(b=TEXT | {"required": True}), object_of("b", b=TEXT), "draft-03"),
        ({"divisibleBy": 2}, {"multipleOf": 2}, "draft-03"),
        ({"type": ["null", TEXT]}, {"anyOf": [{"type": "null"}, TEXT]}, "draft-03"),
        ({"extends": TEXT}, TEXT, "draft-03"),
        (
            {"type": "array", "items": [TEXT], "additionalItems": False},
            {"type": "array", "prefixItems": [TEXT], "maxItems": 1, "items": {}},
            "draft-07 tuple",
        ),
        (
            {"dependencies": {"b": ["c"], "c": {"minProperties": 3}}},
            {"dependentRequired": {"b": ["c"]}, "dependentSchemas": {"c": {"minProperties": 3}}},
            "draft-07 dependencies",
        ),
        (
            TEXT | {"enum": ["x"], "nullable": True},
            {"type": ["string", "null"], "enum": ["x", None]},
            "nullable",
        ),
        ({"allOf": [TEXT], "nullable": True}, {"anyOf": [TEXT, {"type": "null"}]}, "nullable"),
        (True, {}, "boolean schema"),
        (None, {}, "no schema"),
        ("string", TEXT, "as its type"),
        ({"type": "INT"}, WHOLE, "respelled"),
        ({"type": "file"}, {}, "a type that JSON does not have"),
        ({"enum": ["x"]}, TEXT | {"enum": ["x"]}, "missing type"),
        ({"properties": {}}, object_of(), "missing type"),
        ({"type": "array"}, {"type": "array", "items": {}}, "missing items"),
        (object_of("b"), object_of("b", b={}), "required but not described"),
        (object_of(b=False), object_of(), "allows no value"),
        (TEXT | {"description": None}, TEXT, "invalid description"),
        (TEXT | {"enum": []}, TEXT, "invalid enum"),
        (TEXT | {"maxLength": "5"}, TEXT, "invalid maxLength"),
        ({"$ref": "#/$defs/Gone"}, {}, "#/$defs/Gone is not in the schema"),
        ({"$ref": "https://example.com/a.json"}, {}, "never fetched"),
    ],
)
def test_an_odd_property_is_mended_and_named(written, sent, mend):
    mended = mend_schema(object_of(a=written))

    assert mended.sent["properties"]["a"] == sent
    assert any(line.startswith("a") and mend in line for line in mended.mends), mended.mends


@pytest.mark.parametrize(
    "pattern", [r"^(?!\.)\w+$", r"(?<=a)b", r"\p{L}", r"(?<year>\d+)", r"(a)\1", "(?i)a", "[z-a]"]
)
def test_a_pattern_that_servers_refuse_is_told_in_words(pattern):
    sent = mend_schema(object_of(a=TEXT | {"pattern": pattern})).sent

    assert to_strict(sent | {"required": ["a"]})["properties"]["a"] == TEXT | {
        "description": f"(pattern: {pattern})"
    }


def test_a_property_that_is_named_like_a_keyword_is_left_alone():
    schema = object_of(id=TEXT, required=TEXT, nullable=TEXT, pattern=TEXT, definitions=TEXT)

    assert mend_schema(schema).sent == schema


def test_a_union_at_the_root_becomes_one_object_that_tells_its_forms():
    page = object_of("kind", "id", kind={"const": "page"}, id=WHOLE)
    post = object_of("kind", "slug", kind={"const": "post"}, slug=TEXT, draft=TEXT)

    mended = mend_schema({"oneOf": [page, post]})

    assert mended.sent == object_of(
        "kind", kind=TEXT | {"enum": ["page", "post"]}, id=WHOLE, slug=TEXT, draft=TEXT
    ) | {
        "description": "(Give the arguments in one of these forms: "
        '{kind: "page", id} or {kind: "post", slug, draft?})'
    }
    assert not fits(mended.exact, {"kind": "page", "slug": "a"})


def test_many_unions_at_the_root_keep_every_property():
    pairs = [[object_of(**{f"{side}{n}": TEXT}) for side in "ab"] for n in range(30)]

    sent = mend_schema({"allOf": [{"anyOf": pair} for pair in pairs]}).sent

    assert len(sent["properties"]) == 60


def test_an_intersection_at_the_root_keeps_every_property():
    sent = mend_schema({"allOf": [object_of("a", a=TEXT), object_of("b", b=WHOLE)]}).sent

    assert sent["properties"] == {"a": TEXT, "b": WHOLE}
    assert sorted(sent["required"]) == ["a", "b"]


@pytest.mark.parametrize(
    "schema",
    [
        None,
        {},
        json.dumps(object_of(a=TEXT)),
        {"type": ["object", "null"]},
        {"type": "object", "properties": None, "required": None},
        {"type": "object", "properties": []},
        object_of(a=TEXT) | {"not": {"required": ["a"]}},
        {"enum": [{"a": 1}]},
        {"anyOf": [object_of(a=TEXT), {"type": "null"}]},
        {"$ref": "#/definitions/A", "definitions": {"A": object_of(a={"$ref": "#"})}},
    ],
)
def test_an_odd_root_becomes_a_plain_object(schema):
    assert_sendable(mend_schema(schema).sent)


@pytest.mark.parametrize("schema", [False, 7, "{", TEXT, {"anyOf": [TEXT, WHOLE]}])
def test_a_schema_that_no_call_could_fit_is_refused(schema):
    with pytest.raises(UnusableSchemaError):
        mend_schema(schema)


@pytest.mark.parametrize(
    ("reference", "rest"),
    [
        ({"$ref": "#/$defs/A/anyOf/1"}, {"$defs": {"A": {"anyOf": [TEXT, WHOLE]}}}),
        ({"$ref": "#/$defs/List%3Ca~1b%3E"}, {"$defs": {"List<a/b>": WHOLE}}),
        ({"$ref": "#/components/schemas/A"}, {"components": {"schemas": {"A": WHOLE}}}),
        ({"$ref": "#n"}, {"$defs": {"A": WHOLE | {"$anchor": "n"}}}),
        ({"$ref": "#n"}, {"definitions": {"A": WHOLE | {"id": "#n"}}}),
        ({"$ref": "n"}, {"$id": "https://x.test/a", "$defs": {"A": WHOLE | {"$id": "/n"}}}),
        ({"$dynamicRef": "#n"}, {"$defs": {"A": WHOLE | {"$dynamicAnchor": "n"}}}),
    ],
)
def test_a_reference_of_any_form_is_followed(reference, rest):
    mended = mend_schema(object_of(a=reference) | rest)

    assert mended.sent == object_of(a=WHOLE)
    assert not fits(mended.exact, {"a": "x"})


def test_a_dynamic_reference_means_the_outermost_anchor():
    any_item = {"$dynamicAnchor": "item"}
    generic = {"$id": "list", "items": {"$dynamicRef": "#item"}, "$defs": {"item": any_item}}
    definitions = {"list": generic, "item": WHOLE | {"$dynamicAnchor": "item"}}

    exact = mend_schema(object_of(a={"$ref": "list"}) | {"$defs": definitions}).exact

    assert fits(exact, {"a": [1]})
    assert not fits(exact, {"a": ["x"]})


def test_a_recursive_reference_holds_at_every_depth():
    mended = mend_schema(object_of(size=WHOLE, next={"$ref": "#"}))

    assert not fits(mended.sent, {"next": {"next": {"next": {"size": "x"}}}})


@pytest.mark.parametrize(("draft", "is_valid"), [(DRAFT_7, True), ({}, False)])
def test_a_constraint_beside_a_reference_counts_only_in_later_drafts(draft, is_valid):
    schema = object_of(a={"$ref": "#/definitions/A", "maximum": 1}) | {"definitions": {"A": WHOLE}}

    assert fits(mend_schema(schema | draft).exact, {"a": 5}) == is_valid


def test_references_that_are_not_fetched_do_not_make_a_union_refuse_everything():
    schema = object_of(a={"oneOf": [{"$ref": "cat.json"}, {"$ref": "dog.json"}]})

    assert fits(mend_schema(schema).exact, {"a": {}})


def test_a_large_definition_is_not_copied_without_end():
    properties = {f"p{number}": {"$ref": "#/$defs/Big"} for number in range(1000)}
    schema = object_of(**properties) | {"$defs": {"Big": {"description": "x" * 50_000}}}

    assert len(json.dumps(mend_schema(schema).sent)) < 400_000


def test_a_long_chain_of_references_can_be_sent():
    chain = {str(n): object_of(next={"$ref": f"#/$defs/{n + 1}"}) for n in range(1000)}

    sent = mend_schema({"$ref": "#/$defs/0", "$defs": chain}).sent

    assert REFUSED_AT_THE_ROOT.isdisjoint(sent)
    assert "999" in sent["$defs"]


def test_many_mends_of_one_kind_take_one_line():
    mends = mend_schema(object_of(**dict.fromkeys("abcde", True))).mends

    assert mends == ["a, b, c and 2 more: wrote a boolean schema as an object"]


def test_a_format_that_strict_mode_lacks_is_told_in_words():
    sent = mend_schema(object_of("a", a=WHOLE | {"format": "uint32"})).sent

    assert to_strict(sent)["properties"]["a"] == WHOLE | {"description": '(format: "uint32")'}


@pytest.mark.parametrize("value", ['a "b"', "a\nb", ["a"]])
def test_a_fixed_value_that_strict_mode_refuses_is_sent_without_it(value):
    assert "fixed value" in strict_problem(object_of(a={"enum": [value]}))


KEYWORDS = """
    type properties required items prefixItems additionalItems additionalProperties anyOf oneOf
    allOf not if then enum const default examples description pattern patternProperties format
    minimum exclusiveMinimum maxItems multipleOf nullable dependencies dependentRequired extends
    $ref $defs $id id $anchor $dynamicRef $dynamicAnchor $schema propertyNames a b
"""
SCALARS = [None, True, False, 0, -1, 2.5, "a", "(", "object", "array", "#", "#/$defs/a", "//["]


def make_junk(generator, depth):
    roll = generator.random()
    if depth == 0 or roll < 0.3:
        return generator.choice(SCALARS)
    if roll < 0.5:
        return [make_junk(generator, depth - 1) for _ in range(generator.randrange(3))]
    keys = generator.sample(KEYWORDS.split(), generator.randrange(6))
    return {key: make_junk(generator, depth - 1) for key in keys}


@pytest.mark.parametrize("seed", range(4))
def test_any_junk_is_either_refused_or_usable_everywhere(seed):
    generator = random.Random(seed)
    for _ in range(100):
        keyword = generator.choice(KEYWORDS.split())
        junk = object_of("a", a=make_junk(generator, 3)) | {keyword: make_junk(generator, 3)}
        try:
            mended = mend_schema(junk)
        except UnusableSchemaError:
            continue

        assert_sendable(mended.sent)
        Draft202012Validator.check_schema(mended.exact, format_checker=None)
        with suppress(NotStrictError):
            assert_sendable(to_strict(mended.sent))
        assert "Example: " in describe_tool(ToolSpec(name="x.y", parameters=mended.sent))
        arguments = conform({"a": make_junk(generator, 2)}, mended.exact).arguments
        assert drop_defaults(arguments, mended.exact).keys() <= arguments.keys()
        assert fill_defaults(arguments, mended.exact).keys() >= arguments.keys()
