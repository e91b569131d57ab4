"""A call's arguments, from text into an object."""

import pytest

from tests.dialects.helpers import ONE_TEXT, make_call
from toolchat.dialects.calls.arguments import ArgumentsError, parse_object, read_arguments


def read_marker(text, schema=ONE_TEXT):
    return read_arguments(make_call(style="marker", arguments=text), schema)


@pytest.mark.parametrize(
    "text",
    [
        pytest.param('{"a": 1}{"a": 2}', id="two objects"),
        pytest.param('{"a": NaN}', id="not a number"),
        pytest.param('{"a": 1e999}', id="infinite"),
        pytest.param('{"a": 1, "a": 2}', id="repeated key"),
        pytest.param("[1]", id="list"),
        pytest.param('{"a": "b', id="cut"),
        pytest.param('{"a":' + "[" * 70 + "]" * 70 + "}", id="deep"),
        pytest.param("[" * 100_000, id="too deep to parse"),
    ],
)
def test_doubtful_json_is_refused(text):
    with pytest.raises(ArgumentsError):
        parse_object(text)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        pytest.param(" ", {}, id="nothing"),
        pytest.param("null", {}, id="null"),
        pytest.param(r'"{\"a\": 1.5}"', {"a": 1.5}, id="encoded twice"),
        pytest.param('{"a": "b\nc"}', {"a": "b\nc"}, id="raw line break"),
        pytest.param(r'{"a": "\ud83d"}', {"a": "\ufffd"}, id="half a surrogate pair"),
    ],
)
def test_loose_json_with_one_meaning_is_read(text, values):
    assert parse_object(text) == values


def test_a_cut_call_is_refused_even_if_its_json_is_whole():
    with pytest.raises(ArgumentsError, match="cut off"):
        read_arguments(make_call(cut=True), ONE_TEXT)


def test_a_json_call_is_never_guessed_at():
    with pytest.raises(ArgumentsError, match="not valid JSON"):
        read_arguments(make_call(arguments="{'text': 'a'}"), ONE_TEXT)


def test_a_custom_calls_text_is_its_input():
    call = make_call(style="custom", arguments="{oops")

    assert read_arguments(call, {}).values == {"input": "{oops"}


@pytest.mark.parametrize(
    ("text", "values", "guess"),
    [
        ("();", {}, ""),
        ("(a=true, b=(1, null))", {"a": True, "b": [1, None]}, "read as keyword arguments"),
        ("({'a': None})", {"a": None}, "read as a Python dict"),
        ("(1.10)", {"text": "1.10"}, "bare value read as text"),
        ("(a) + (b)", {"text": "a) + (b"}, "bare value read as text"),
        ("('a', b=1)", {"text": "a", "b": 1}, "bare value read as text"),
    ],
)
def test_a_marker_with_one_meaning_says_how_it_was_read(text, values, guess):
    parsed = read_marker(text)

    assert parsed.values == values
    assert parsed.guess == guess


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ('({"text": "a"}', "closing parenthesis"),
        ("a", "write the call as"),
        ('({"text": "a)', "not a whole JSON object"),
        ("(text=print(1))", "not a whole JSON object"),
        ("('a', 'b')", "name each argument"),
        ("('a', text='b')", "name each argument"),
        ("({a: 1, a: 2})", "given twice"),
        ("(a=1e999)", "too large for a JSON number"),
    ],
)
def test_a_doubtful_marker_is_refused_with_advice(text, advice):
    with pytest.raises(ArgumentsError, match=advice):
        read_marker(text)


def test_a_bare_value_is_refused_if_two_parameters_could_take_it():
    with pytest.raises(ArgumentsError, match="name each argument"):
        read_marker("(1)", {"properties": {"a": {}, "b": {}}})


@pytest.mark.parametrize(
    ("text", "mend"),
    [
        (r'"{\"a\": 1}"', "decoded the arguments twice"),
        ("null", "read null as no arguments"),
        ('{"a": "b\nc"}', "not escaped"),
    ],
)
def test_loose_json_says_what_was_forgiven(text, mend):
    [told] = read_arguments(make_call(arguments=text), {}).mends

    assert mend in told


def test_a_marker_in_a_familys_format_names_it():
    call = make_call(style="marker", arguments='{"a": "1"}', written_as="Qwen's XML")

    assert read_arguments(call, {}).guess == "read as Qwen's XML"


def test_a_broken_marker_in_a_familys_format_is_not_guessed_at():
    call = make_call(style="marker", arguments="(1)", written_as="Qwen's XML")

    with pytest.raises(ArgumentsError, match="not well-formed Qwen's XML"):
        read_arguments(call, {"properties": {"a": {}}})


@pytest.mark.parametrize("number", ["9007199254740993.0", "9.007199254740993e15"])
@pytest.mark.parametrize("template", ['({"é": -%s})', "(\né=-%s)"])
def test_a_whole_number_keeps_every_digit_however_it_is_spelled(template, number):
    parsed = read_marker(template % number)

    assert parsed.values == {"é": -9007199254740993}
    assert parsed.mends == []
