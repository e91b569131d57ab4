import json
import random

import pytest

from toolchat.config.schema import Config, Profile
from toolchat.config.server import ServerChoice, choose_server
from toolchat.config.set_fields import MAX_DEPTH, SetField, add_to_extra_body, apply_extra_body
from toolchat.core.errors import ConfigError


def send(body, *assignments, extra_body=None):
    fields = map(SetField.parse, assignments)
    return apply_extra_body(body, add_to_extra_body(extra_body or {}, fields))


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("0.2", 0.2),
        ("true", True),
        ("null", None),
        ('["END"]', ["END"]),
        ('"42"', "42"),
        ("ada", "ada"),
        ("", ""),
        ("a=b", "a=b"),
        ("007", "007"),
        ("NaN", "NaN"),
        ("-Infinity", "-Infinity"),
        ("1e999", "1e999"),
        ("[NaN]", "[NaN]"),
    ],
)
def test_a_value_is_json_if_it_parses_and_else_text(text, value):
    assert send({}, f"field={text}") == {"field": value}


@pytest.mark.parametrize("typed", ["temperature", "=1", "a..b=1", ".a=1", "a b=1", "stop[0]=x"])
def test_what_is_no_assignment_is_refused(typed):
    with pytest.raises(ConfigError, match="is not FIELD=VALUE"):
        SetField.parse(typed)


@pytest.mark.parametrize(
    ("typed", "remedy"),
    [
        ("messages=[]", "conversation"),
        ("input.0=x", "conversation"),
        ("tools=[]", "--tools"),
        ("stream=false", "--no-stream"),
        ("model=x", "--model"),
        ("instructions=x", "--system"),
        ("tool_choice.type=any", "--tool-choice"),
        ("n=2", "/retry"),
    ],
)
def test_a_field_that_toolchat_writes_is_refused_with_its_remedy(typed, remedy):
    with pytest.raises(ConfigError, match=remedy):
        SetField.parse(typed)


@pytest.mark.parametrize("depth", [MAX_DEPTH + 1, 100_000])
def test_deep_nesting_is_refused(depth):
    for typed in ("a" + ".a" * depth + "=1", "a=" + "[" * depth + "]" * depth):
        with pytest.raises(ConfigError, match="past the limit"):
            SetField.parse(typed)


def test_a_name_with_dots_keeps_the_rest_of_its_object():
    body = {"reasoning": {"effort": "high", "summary": "auto"}}

    assert send(body, "reasoning.effort=low") == {"reasoning": {"effort": "low", "summary": "auto"}}
    assert body["reasoning"]["effort"] == "high"


def test_a_whole_object_replaces_the_one_that_was_there():
    body = {"thinking": {"type": "adaptive", "display": "summarized"}}

    assert send(body, 'thinking={"type": "disabled"}') == {"thinking": {"type": "disabled"}}


def test_a_field_joins_the_profiles_object():
    body = send({}, "provider.sort=price", extra_body={"provider": {"require_parameters": True}})

    assert body == {"provider": {"require_parameters": True, "sort": "price"}}


def test_a_profiles_name_with_dots_is_sent_as_it_is():
    body = send({}, "text.verbosity=low", extra_body={"trace.id": 7})

    assert body == {"trace.id": 7, "text": {"verbosity": "low"}}


def test_fields_apply_as_if_one_after_another():
    chance = random.Random(1)
    for _ in range(300):
        assignments = [
            ".".join(chance.choices("ab", k=chance.randint(1, 3)))
            + f"={json.dumps(chance.choice([1, 'x', {'a': 2}, {}]))}"
            for _ in range(chance.randint(1, 6))
        ]
        expected = {"a": {"b": 0}}
        for assignment in assignments:
            expected = send(expected, assignment)

        assert send({}, *assignments, extra_body={"a": {"b": 0}}) == expected, assignments


def test_a_field_wins_over_those_of_a_model_that_is_named_later():
    overrides = {"small*": {"extra_body": {"temperature": 0, "max_tokens": 300}}}
    config = Config(profiles={"mine": Profile(base_url="http://localhost:1", models=overrides)})
    choice = ServerChoice(profile="mine", set_fields=(SetField.parse("temperature=1"),))

    server = choose_server(choice, config, {}).with_model("small-1")

    assert server.profile.extra_body == {"max_tokens": 300, "temperature": 1}
