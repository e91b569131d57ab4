"""Another program's body is cut into pieces, and keeps every character."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from toolchat.sessions.bodies import make_diff, split_body, split_text

scalars = st.none() | st.integers() | st.text('a"\\],é', max_size=4)
values = scalars | st.lists(
    scalars | st.builds(dict, key=st.lists(scalars, max_size=2)), max_size=3
)


@settings(max_examples=50)
@given(st.dictionaries(st.text('a":', max_size=2), values, min_size=1, max_size=3))
def test_a_programs_text_is_cut_where_our_own_body_would_be(body):
    pieces = split_body(body)

    assert split_text("".join(pieces)) == pieces


@given(st.text('{}[]",: \n1a\\'))
def test_any_text_joins_back_as_it_was(text):
    assert "".join(split_text(text)) == text


def test_a_long_prompt_with_one_changed_line_is_not_stored_again():
    rules = "".join(f"Rule {number} is to be followed.\n" for number in range(1000))
    before, after = (
        split_text(json.dumps({"system": f"It is {time}.\n{rules}"}, indent=2))
        for time in ("9:59", "10:00")
    )

    new = [step for step in make_diff(before, after) if isinstance(step, str)]
    assert len("".join(new)) < len(rules) / 10
