"""JSON as it is shown for reading."""

import json
import random

import pytest

from toolchat.ui.render.fields import field_blocks
from toolchat.ui.screens.body_outline import outline_body
from toolchat.ui.screens.section import Section


def draw(blocks, width=60):
    return [row.text.rstrip() for block in blocks for row in block.rows(width)]


def list_headings(body):
    sections = [block for block in outline_body(body) if isinstance(block, Section)]
    return [row[:48].rstrip() for row in draw(sections[1:])]


def test_text_of_several_lines_is_shown_as_itself():
    rows = draw(field_blocks({"path": "a.py", "text": 'if x:\n    say("\\hi")'}))

    assert rows == ["  path: a.py", "  text:", "  │ if x:", '  │     say("\\hi")']


@pytest.mark.parametrize(
    ("value", "shown"),
    [(1, "1"), ("1", '"1"'), ("", '""'), (" a", '" a"'), (None, "null"), ([1, "a"], '[1, "a"]')],
)
def test_a_string_cannot_pass_for_another_value(value, shown):
    assert draw(field_blocks({"x": value})) == [f"  x: {shown}"]


def test_json_in_a_string_is_opened_only_on_request():
    fields = {"arguments": json.dumps({"text": "a\nb"})}

    assert draw(field_blocks(fields)) == [r'  arguments: "{"text": "a\nb"}"']
    assert draw(field_blocks(fields, unwrap=True))[1:] == ["    text:", "    │ a", "    │ b"]


def test_the_items_of_any_api_have_a_title_and_their_first_words():
    call = {"id": "c1", "type": "function", "function": {"name": "fs__read", "arguments": "{}"}}
    body = {
        "input": [
            {"role": "assistant", "tool_calls": [call]},
            {"type": "message", "role": "user", "content": [{"type": "text", "text": "Hello"}]},
            {"type": "function_call_output", "call_id": "c1", "output": "42"},
            {"type": "function", "function": {"name": "fs__read", "description": "Read it."}},
            {},
        ]
    }

    assert list_headings(body) == [
        "▸ 0 assistant  fs__read {}",
        "▸ 1 user  Hello",
        "▸ 2 function_call_output  42",
        "▸ 3 fs__read  Read it.",
        "▸ 4 item",
    ]


def make_value(choose, depth):
    texts = ["", "role", "[/b]", "\x1b[2J", "a\nb", "東" * 300, '{"a": "\\u001b"}', "{", "\u202e"]
    kind = choose.randrange(4 if depth else 2)
    if kind == 0:
        return choose.choice(texts)
    if kind == 1:
        return choose.choice([None, True, 1.5])
    if kind == 2:
        return [make_value(choose, depth - 1) for _ in range(choose.randrange(3))]
    return {choose.choice(texts): make_value(choose, depth - 1) for _ in range(choose.randrange(4))}


def test_any_body_is_drawn_without_a_control():
    choose = random.Random(1)
    for _ in range(150):
        body = {"one": make_value(choose, 12), "many": [{"x": make_value(choose, 12)}]}
        blocks = outline_body(body)
        blocks += [part for each in blocks if isinstance(each, Section) for part in each.content]

        assert all(row.isprintable() for row in draw(blocks, 30)), body


def test_the_messages_come_before_the_tools():
    body = {"tools": [{"name": "fs__read"}], "messages": [{"role": "user"}]}

    assert list_headings(body) == ["▸ 0 user", "▸ 0 fs__read"]
