"""Values that came in the wrong form are mended, and each mend is told."""

import json
import random

import pytest

from toolchat.dialects.calls.conform import conform

TEXT = {"type": "string"}
WHOLE = {"type": "integer"}
NUMBER = {"type": "number"}
FLAG = {"type": "boolean"}
WHOLES = {"type": "array", "items": WHOLE}


def object_of(*required, **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def conform_value(schema, value):
    return conform({"a": value}, object_of("a", a=schema))


@pytest.mark.parametrize(
    ("schema", "sent", "expected"),
    [
        (WHOLE, "6", 6),
        (WHOLE, "6.0", 6),
        (WHOLE, "1e23", 10**23),
        (WHOLE, "12345678901234567890123", 12345678901234567890123),
        (NUMBER, " -1.50 ", -1.5),
        (FLAG, "False", False),
        ({"type": ["integer", "null"]}, "None", None),
        ({"enum": [1, 2]}, "2", 2),
        ({"allOf": [WHOLE, {"minimum": 1}]}, "2", 2),
        (WHOLES, '[1, "2"]', [1, 2]),
        ({"type": "array"}, "['x', True]", ["x", True]),
        ({"type": "array", "prefixItems": [TEXT], "items": WHOLE}, ["1", "2", "3"], ["1", 2, 3]),
        (object_of(b=FLAG), '{"b": "true"}', {"b": True}),
        ({"additionalProperties": WHOLE}, {"b": "1"}, {"b": 1}),
    ],
)
def test_a_value_in_a_string_is_read_and_told(schema, sent, expected):
    conformed = conform_value(schema, sent)

    assert json.dumps(conformed.arguments["a"]) == json.dumps(expected)
    assert conformed.mends[0].startswith("a")


@pytest.mark.parametrize(
    ("schema", "sent"),
    [
        (TEXT, "007"),
        (TEXT, "null"),
        ({}, "6"),
        ({"type": ["integer", "string"]}, "6"),
        ({"anyOf": [object_of(b=WHOLE), object_of(b=TEXT)]}, {"b": "6"}),
        ({"patternProperties": {"b": TEXT}, "additionalProperties": WHOLE}, {"b": "6"}),
        (WHOLE, "007"),
        (WHOLE, "6.5"),
        (WHOLE, "true"),
        (WHOLE, "9" * 5000),
        (FLAG, "1"),
        (NUMBER, "NaN"),
        (NUMBER, "1e999"),
        (NUMBER, "0.12345678901234567890123"),
        ({"type": "array"}, "[0.12345678901234567890123]"),
        ({"type": "array"}, "['x', 0.12345678901234567890123]"),
        ({"type": "array"}, "['a' 'b']"),
        ({"type": "array"}, "['a'\n 'b']"),
        (WHOLES, "[1] # and 2"),
        (WHOLES, "[1], [2]"),
        (WHOLES, "{}"),
    ],
)
def test_a_string_that_is_allowed_or_doubtful_stays(schema, sent):
    conformed = conform_value(schema, sent)

    assert conformed.arguments == {"a": sent}
    assert conformed.mends == []


def test_a_mend_names_the_place_and_both_values():
    conformed = conform_value({"items": object_of(b=WHOLE)}, [{"b": 1}, {"b": "2"}])

    assert conformed.mends == ['a[1].b: read "2" as 2']


def test_a_long_value_is_not_quoted_in_part():
    conformed = conform_value({"type": "array"}, json.dumps(["secret" * 20]))

    assert conformed.mends == ["a: read a string as an array"]


@pytest.mark.parametrize(
    ("is_strict", "mends"), [(True, []), (False, ["a: left out, since it was null"])]
)
def test_a_null_is_a_mend_unless_strict_mode_asked_for_it(is_strict, mends):
    conformed = conform({"a": None}, object_of(a=WHOLE), nulls_were_asked_for=is_strict)

    assert conformed.arguments == {}
    assert conformed.mends == mends


def test_a_null_for_another_branch_of_a_union_is_dropped():
    nullable = {"type": ["string", "null"]}
    schema = {"anyOf": [object_of("id", id=WHOLE, note=nullable), object_of("slug", slug=TEXT)]}

    conformed = conform({"id": None, "note": None, "slug": "a"}, schema)

    assert conformed.arguments == {"slug": "a"}


def test_the_tag_of_a_union_decides_how_a_value_is_read():
    by_id = object_of(by={"enum": ["id"]}, key=WHOLE)
    by_name = object_of(by={"enum": ["name"]}, key=TEXT)
    schema = {"oneOf": [by_id, by_name]}

    assert conform({"by": "id", "key": "7"}, schema).arguments["key"] == 7
    assert conform({"by": "name", "key": "7"}, schema).arguments["key"] == "7"


def test_a_tag_in_a_string_does_not_rule_out_its_branch():
    schema = {"anyOf": [object_of(slug=TEXT), object_of(level={"enum": [1, 2]})]}

    assert conform({"level": "2"}, schema).arguments == {"level": 2}


def test_any_number_comes_back_from_its_own_text():
    generator = random.Random(0)
    for _ in range(300):
        number = generator.uniform(-1, 1) * 10 ** generator.randint(-30, 30)
        number = generator.choice([number, int(number)])

        assert conform_value(NUMBER, repr(number)).arguments == {"a": number}


@pytest.mark.parametrize("pattern", ["^n_", "^(?!m)n_", r"^\p{L}_"])
def test_a_value_is_read_by_the_pattern_that_its_key_matches(pattern):
    conformed = conform({"n_1": "2", "other": "2"}, {"patternProperties": {pattern: WHOLE}})

    assert conformed.arguments == {"n_1": 2, "other": "2"}


@pytest.mark.parametrize("pattern", ["(", "^(a|aa)+$"])
def test_a_value_stays_if_its_key_cannot_be_matched(monkeypatch, pattern):
    monkeypatch.setattr("toolchat.dialects.calls.conform.MAX_MATCH_SECONDS", 0.05)
    arguments = {"a" * 90 + "!": "2"}
    schema = {"patternProperties": {pattern: TEXT}, "additionalProperties": WHOLE}

    assert conform(arguments, schema).arguments == arguments


@pytest.mark.parametrize(
    ("sent", "expected"), [("9007199254740993.0", 9007199254740993), (1e23, 10**23)]
)
def test_a_large_integer_has_the_digits_that_were_written(sent, expected):
    assert conform_value(WHOLE, sent).arguments == {"a": expected}
