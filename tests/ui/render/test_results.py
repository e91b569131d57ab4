import json
import random

import pytest

from tests.ui.render.drawing import draw
from toolchat.ui.render.results import format_result, result_blocks
from toolchat.util.text import visible


def style_of(blocks, text):
    segments = [segment for block in blocks for row in block.rows(40) for segment in row]
    return [segment.style for segment in segments if text in segment.text][-1]


def test_json_is_indented_with_its_numbers_and_repeated_keys_as_they_came():
    rows = draw(result_blocks('{"a":1.10,"a":[1e400,{}],"b":"\\u4eac, [x]"}'))

    assert rows == [
        "{",
        '  "a": 1.10,',
        '  "a": [',
        "    1e400,",
        "    {}",
        "  ],",
        '  "b": "京, [x]"',
        "}",
    ]


@pytest.mark.parametrize("text", ['{"a": 1', "[error] no", "[" * 5000])
def test_what_only_starts_like_json_is_left_alone(text):
    assert format_result(text).text == text


def make_value(chance, depth=0):
    kind = chance.randrange(4 if depth < 4 else 2)
    if kind == 0:
        return "".join(chance.choices('a ,:{}[]"\\\n京', k=chance.randrange(6)))
    if kind == 1:
        return chance.choice([None, True, -1.5, 10**30])
    items = [make_value(chance, depth + 1) for _ in range(chance.randrange(4))]
    return items if kind == 2 else {str(item): item for item in items}


@pytest.mark.parametrize("seed", range(40))
def test_indenting_agrees_with_the_standard_library(seed):
    value = [make_value(random.Random(seed))]

    assert format_result(json.dumps(value)).text == json.dumps(value, indent=2, ensure_ascii=False)


def test_a_files_text_is_highlighted_by_its_name():
    assert style_of(result_blocks("import os", "a.py"), "import").color is not None


def test_a_diff_is_numbered():
    assert draw(result_blocks("@@ -7 +7 @@\n-a\n+b")) == ["    @@ -7 +7 @@", "7 - a", "7 + b"]


def test_windows_line_ends_and_a_last_line_break_add_nothing():
    assert draw(result_blocks("a\r\nb\r\n")) == ["a", "b"]


def test_colours_are_colours():
    blocks = result_blocks("\x1b[01;91m\x1b[KFAILED\x1b[m\x1b[K x")

    assert draw(blocks) == ["FAILED x"]
    assert style_of(blocks, "FAILED").color.number == 1
    assert style_of(blocks, "FAILED").bold


def test_a_colour_goes_on_into_the_next_block():
    blocks = result_blocks("\x1b[32m" + "line\n" * 2000 + "last")

    assert style_of(blocks, "last").color.number == 2


@pytest.mark.parametrize(
    "control",
    ["\x1b[2J", "\x1b]52;c;aGk=\x07", "\x1b]8;;http://a\x1b\\", "\r", "\x08", "\x9b31m", "\u202e"],
)
def test_any_other_control_is_spelled_out(control):
    assert draw(result_blocks(f"\x1b[31ma{control}b")) == [f"a{visible(control)}b"]


def test_text_cannot_be_concealed_or_made_to_blink():
    style = style_of(result_blocks("\x1b[8;5mhidden"), "hidden")

    assert not style.conceal
    assert not style.blink


@pytest.mark.parametrize("seed", range(40))
def test_coloured_text_has_the_rows_of_the_same_text_without_colours(seed):
    chance = random.Random(seed)
    codes = ["\x1b[31m", "\x1b[0m", "\x1b[38;5;208m", "\x1b[48;2;1;2m", "\x1b[4:3m"]
    parts = chance.choices(["word ", "\t", "京", "\nx", "\x07", *codes], k=60)
    plain = "".join(part for part in parts if part not in codes)

    assert draw(result_blocks("".join(["\x1b[1m", *parts])), 12) == draw(result_blocks(plain), 12)
