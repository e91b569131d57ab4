"""The fields of an MCP server's form."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from toolchat.core.forms import Form
from toolchat.dialects.forms.fields import FormError, Rules, settle_values
from toolchat.dialects.forms.schema import read_fields

TEXT = {"type": "string"}
INTEGER = {"type": "integer"}
NUMBER = {"type": "number"}
LETTERS = {"type": "array", "items": {"enum": ["a", "b", "c"]}}


def read(**schema):
    return read_fields(Form(server="shop", message="", schema=schema), str)


def read_one(schema, *, is_required=False, name="x"):
    definitions = {"$defs": {"Size": {"title": "Size", "enum": ["s", "m"]}}}
    [field] = read(properties={name: schema}, required=[name] * is_required, **definitions)
    return field


@pytest.mark.parametrize(
    ("schema", "typed", "value", "unfit"),
    [
        (TEXT | {"minLength": 2}, " a", " a", "a"),
        (TEXT | {"maxLength": 2}, "ab", "ab", "abc"),
        (TEXT | {"pattern": "^[A-Z]+$"}, "AB", "AB", "ab"),
        (TEXT | {"format": "email"}, "a@b.example ", "a@b.example", "a.example"),
        (TEXT | {"format": "uri"}, "https://a.example", "https://a.example", "a.example"),
        (TEXT | {"format": "date"}, "2026-02-28", "2026-02-28", "2026-02-30"),
        (TEXT | {"format": "date"}, "2026-02-28", "2026-02-28", "20260228"),
        (
            TEXT | {"format": "date-time"},
            "2026-02-28T09:00:00+01:00",
            "2026-02-28T09:00:00+01:00",
            "2026-02-28T09:00:00",
        ),
        (INTEGER, " 1e3", 1000, "1.5"),
        (INTEGER, "9007199254740993", 9007199254740993, "nine"),
        (INTEGER | {"minimum": 0}, "0", 0, "-1"),
        (NUMBER | {"maximum": 1}, ".5", 0.5, "1.01"),
        (NUMBER | {"exclusiveMinimum": 0}, "0.1", 0.1, "0"),
        (NUMBER | {"exclusiveMaximum": 1}, "0.9", 0.9, "1"),
        (NUMBER | {"multipleOf": 0.01}, "19.99", 19.99, "19.995"),
        (NUMBER, "-2", -2, "1e999"),
        ({"anyOf": [INTEGER, {"type": "null"}]}, "3", 3, "nan"),
        ({"type": ["null", "integer"]}, "3", 3, "true"),
    ],
)
def test_typed_text_is_read_and_checked(schema, typed, value, unfit):
    field = read_one(schema)
    assert repr(field.settle(field.read_text(typed))) == repr(value)
    with pytest.raises(FormError, match="does not fit"):
        field.settle(field.read_text(unfit))


@pytest.mark.parametrize(
    ("schema", "labels"),
    [
        ({"type": "boolean"}, {True: "yes", False: "no"}),
        ({"enum": ["a", "b"], "enumNames": ["Apple"]}, {"a": "Apple", "b": "b"}),
        (TEXT | {"oneOf": [{"const": "a", "title": "Apple"}]}, {"a": "Apple"}),
        ({"type": "array", "items": {"anyOf": [{"const": "a", "title": "Apple"}]}}, {"a": "Apple"}),
        ({"anyOf": [{"$ref": "#/$defs/Size"}, {"type": "null"}]}, {"s": "s", "m": "m"}),
    ],
)
def test_choices_have_their_labels(schema, labels):
    assert {choice.value: choice.label for choice in read_one(schema).choices} == labels


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ({"type": "boolean"}, 1),
        ({"enum": ["a"]}, "b"),
        (INTEGER, True),
        (LETTERS, ["z"]),
        (LETTERS | {"minItems": 2}, ["a"]),
        (LETTERS | {"maxItems": 1}, ["a", "b"]),
    ],
)
def test_a_value_outside_the_schema_does_not_fit(schema, value):
    assert not read_one(schema).takes(value)


@pytest.mark.parametrize(
    ("schema", "empty", "sent"),
    [
        (TEXT, "", None),
        (TEXT | {"default": "a"}, "", ""),
        (INTEGER | {"default": 1}, "", None),
        (LETTERS, [], None),
        (LETTERS | {"default": ["a"]}, [], []),
    ],
)
def test_an_empty_field_is_left_out_unless_its_default_was_taken_away(schema, empty, sent):
    assert read_one(schema).settle(empty) == sent


def test_a_required_list_may_be_empty():
    assert read_one(LETTERS, is_required=True).settle([]) == []


def test_no_and_zero_are_answers_and_unknown_names_are_dropped():
    fields = read(properties={"a": {"type": "boolean"}, "b": INTEGER}, required=["a", "b"])
    assert settle_values(fields, {"a": False, "b": 0, "c": 1}) == ({"a": False, "b": 0}, {})


def test_a_pattern_that_backtracks_is_left_to_the_server():
    assert read_one(TEXT | {"pattern": "^(a|aa)+$"}).takes("a" * 200 + "!")


@pytest.mark.parametrize(
    ("name", "schema", "is_secret"),
    [
        ("apiKey", TEXT, True),
        ("x", TEXT | {"format": "password"}, True),
        ("x", TEXT | {"title": "Password"}, True),
        ("card_pin", TEXT, True),
        ("shipping", TEXT, False),
        ("secretary", TEXT, False),
        ("project_key", TEXT, False),
        ("token_name", TEXT, False),
    ],
)
def test_a_secret_is_known_by_its_name_or_format(name, schema, is_secret):
    assert read_one(schema, name=name).is_secret == is_secret


@pytest.mark.parametrize(
    ("schema", "reason"),
    [
        ({"properties": {"x": {"type": "object"}}}, '"x" is not a text, a number'),
        ({"properties": {"x": {"type": "array", "items": TEXT}}}, "no texts to choose from"),
        ({"properties": {"x": TEXT | {"minLength": "two"}}}, "invalid minLength"),
        ({"properties": {}, "required": ["x"]}, 'requires "x"'),
        ({"properties": dict.fromkeys(map(str, range(51)), TEXT)}, "the limit is 50"),
        ({"properties": {"x": {"enum": list(range(1001))}}}, "the limit is 1000"),
    ],
)
def test_a_schema_that_cannot_be_a_form_is_refused_with_its_reason(schema, reason):
    with pytest.raises(FormError, match=reason):
        read(**schema)


_KEYWORDS = [field.alias for field in Rules.model_fields.values()]
_WORDS = st.sampled_from([*_KEYWORDS, "$ref", "#", "string", "integer", "array", "null", "date"])
_BASES = st.sampled_from([{}, TEXT, NUMBER, LETTERS])
_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | _WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_WORDS, inner, max_size=4),
    max_leaves=6,
)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.sampled_from([{}, TEXT, NUMBER, LETTERS]), st.dictionaries(_WORDS, _JSON, max_size=2), _JSON
)
def test_any_schema_and_value_give_a_fit_answer_or_a_refusal(base, keywords, value):
    with suppress(FormError):
        field = read_one(base | keywords)
        settled = field.settle(value)
        assert settled is None or field.takes(settled)
