"""Parsing only what has changed gives what parsing each body would."""

import json

from hypothesis import given
from hypothesis import strategies as st

from toolchat.sessions.bodies import make_diff, split_body, split_text
from toolchat.sessions.parsed_bodies import parse_bodies

# The long text is cut at its lines, which look like the ends of items.
LONG = "".join(f'],"tools":[{number}]}}\n,{number}\n' for number in range(150))
ITEMS = st.sampled_from([0, "]", {"role": "user"}, [1, [2]], LONG, LONG + "x"])
VALUES = st.lists(ITEMS, max_size=3) | ITEMS
EDITS = st.lists(st.tuples(st.sampled_from(["messages", "tools", ""]), st.integers(0, 3), VALUES))
SPLITS = [
    split_body,
    lambda body: split_text(json.dumps(body)),
    lambda body: split_text(json.dumps(body, indent=1)),
]


def write_diffs(all_pieces):
    return map(make_diff, [[], *all_pieces], all_pieces)


@given(EDITS, st.sampled_from(SPLITS))
def test_each_body_comes_back_whatever_has_changed(edits, split):
    bodies = [{"model": "m", "messages": [0, 1]}]
    for key, kept_count, value in edits:
        old = bodies[-1].get(key)
        if isinstance(old, list) and isinstance(value, list):
            value = old[:kept_count] + value
        bodies.append(bodies[-1] | {key: value})

    assert list(parse_bodies(write_diffs(list(map(split, bodies))))) == bodies


def test_a_body_that_is_no_json_does_not_spoil_the_next():
    texts = ['{"a":[1,2]}', '{"a":[1,2', '{"a":[1,2,3]}']

    parsed = parse_bodies(write_diffs(list(map(split_text, texts))))

    assert list(parsed) == [{"a": [1, 2]}, None, {"a": [1, 2, 3]}]


def test_a_body_that_builds_on_a_lost_one_is_none():
    assert list(parse_bodies([['{"a":[', "1", "]", "}"], [(0, 9), "}"]])) == [{"a": [1]}, None]
