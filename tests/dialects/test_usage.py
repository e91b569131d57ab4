"""Counts of tokens, as each server reports them."""

import pytest

from tests.dialects.helpers import decode, decode_body
from tests.support.server import answer, usage
from toolchat.core.events import Usage

COUNTS = {"prompt_tokens": 100, "completion_tokens": 10}


def thinking(tokens):
    return {"completion_tokens_details": {"reasoning_tokens": tokens}}


HABITS = {
    "thinking only in the total": ({"total_tokens": 610}, Usage(100, 510)),
    "thinking beside the output": ({"total_tokens": 115, **thinking(5)}, Usage(100, 15)),
    "thinking beside the output, and no total": (thinking(50), Usage(100, 60)),
    "thinking inside the output": ({"total_tokens": 110, **thinking(5)}, Usage(100, 10)),
    "cache writes": (
        {"prompt_tokens_details": {"cached_tokens": 20, "cache_write_tokens": 70}},
        Usage(100, 10, 20, cache_written=70),
    ),
    "Anthropic's cache inside the input": (
        {"cache_read_input_tokens": 20, "cache_creation_input_tokens": 70, "total_tokens": 110},
        Usage(100, 10, 20, cache_written=70),
    ),
    "Anthropic's cache beside the input": ({"cache_read_input_tokens": 900}, Usage(1000, 10, 900)),
    "a cache only in the total": (
        {"cache_read_input_tokens": 50, "total_tokens": 160},
        Usage(150, 10, 50),
    ),
    "the user's own key at a router": (
        {"cost": 0.25, "is_byok": True, "cost_details": {"upstream_inference_cost": 5}},
        Usage(100, 10, cost=5.25),
    ),
    "the user's own key, and only the fee": ({"cost": 0, "is_byok": True}, Usage(100, 10)),
    "the router's key": (
        {"cost": 5, "is_byok": False, "cost_details": {"upstream_inference_cost": 5}},
        Usage(100, 10, cost=5),
    ),
    "counts as text": ({"prompt_tokens": "100"}, Usage(100, 10)),
    "nonsense": (
        {"total_tokens": "many", "prompt_tokens_details": 3, "cost": float("inf")},
        Usage(100, 10),
    ),
}


@pytest.mark.parametrize("habit", HABITS)
def test_usage_is_read_despite_a_servers_habit(habit):
    fields, expected = HABITS[habit]

    assert decode([*answer("a"), {"usage": COUNTS | fields}]).usage == expected


@pytest.mark.parametrize("event", [{"x_groq": {"usage": COUNTS}}, {"choices": [{"usage": COUNTS}]}])
def test_usage_is_found_in_a_servers_own_place(event):
    assert decode([*answer("a"), event]).usage == Usage(100, 10)


def test_running_totals_are_not_added_up_nor_wiped_by_zeros():
    assert decode([usage(100, 5), usage(100, 10), usage(0, 0)]).usage == Usage(100, 10)


def test_a_response_has_cache_writes_too():
    counts = {"input_tokens": 100, "input_tokens_details": {"cache_write_tokens": 70}}

    reply = decode_body({"output": [], "usage": counts}, "responses")

    assert reply.usage == Usage(100, cache_written=70)


def test_thinking_that_is_as_long_as_the_cached_input_is_still_output():
    reply = decode([*answer("ok"), usage(100, 10, cached=40, total_tokens=150)])

    assert reply.usage == Usage(100, 50, 40)
