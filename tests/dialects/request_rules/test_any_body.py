"""No body makes the rules raise, and every finding leads somewhere."""

import copy
import random

import pytest

from tests.dialects.request_rules.helpers import APIS, follow, history, request, tool
from toolchat.dialects import DIALECTS

MODELS = ["m", "gpt-6", "claude-opus-5-5", "gemini-3", "deepseek-flash", "kimi-k3", "mistral-large"]
URLS = ["", "http://[", "http://host:port", "https://api.openai.com/v1"]
ODD_VALUES = [None, True, 0, -1.5, 10**400, float("nan"), "", "a", [], [[]], [{}], {}, {"type": []}]
WORDS = [
    *("type", "role", "content", "tool_calls", "function", "custom", "tool", "user", "assistant"),
    *("tool_use", "tool_result", "thinking", "reasoning", "function_call", "function_call_output"),
    *("namespace", "tool_search", "additional_tools", "tool_reference", "allowed_tools", "tools"),
    *("$ref", "#/x/0", "anyOf", "required", "enum", "items", "array", "object", "id", "name"),
]
SCHEMA = {
    "type": "object",
    "properties": {
        "rows": {"type": "array", "items": {"$ref": "#/$defs/Row"}, "minItems": 1},
        "kind": {"anyOf": [{"type": "string", "enum": ["a"], "format": "date", "pattern": "a"}]},
    },
    "required": ["rows", "kind"],
    "additionalProperties": False,
    "$defs": {"Row": {"type": "integer"}},
}


def list_places(value):
    keys = value if isinstance(value, dict) else range(len(value))
    for key in list(keys):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from list_places(value[key])


def damage(body, chance):
    places = list(list_places(body))
    container, key = chance.choice(places)
    donor, donated = chance.choice(places)
    value = copy.deepcopy(chance.choice([*ODD_VALUES, *chance.sample(WORDS, 5), donor[donated]]))
    if chance.random() < 0.2:
        del container[key]
    elif isinstance(container, dict) and chance.random() < 0.3:
        container[chance.choice(WORDS)] = value
    else:
        container[key] = value


def make_damaged(api, chance):
    body = request(
        api,
        history(chance.choice([api, api, *APIS]), "user [a,b] a b answer user [c] c"),
        model=chance.choice(MODELS),
        tools=[tool(api, schema=SCHEMA, strict=True)],
        tool_choice={"type": "function", "name": "find", "function": {"name": "find"}},
        thinking={"type": "enabled"},
        store=False,
    )
    body = copy.deepcopy(body)
    for _ in range(chance.randint(1, 5)):
        damage(body, chance)
    return body


@pytest.mark.parametrize("api", APIS)
def test_each_finding_in_a_damaged_body_points_into_it(api):
    chance = random.Random(api)
    for _ in range(600):
        body = make_damaged(api, chance)
        before = repr(body)

        faults = DIALECTS[api].check_request(body, chance.choice(URLS))

        assert repr(body) == before
        for fault in faults:
            follow(body, fault.pointer)
            assert fault.problem.endswith(".")
            assert fault.fix.endswith(".")


@pytest.mark.parametrize("api", DIALECTS)
def test_a_body_past_the_limit_of_nesting_is_one_finding(api):
    body = {}
    for _ in range(5000):
        body = {"tools": [body]}

    (fault,) = DIALECTS[api].check_request(body)

    assert "128 levels" in fault.problem
