import difflib
import random

import pytest

from tests.ui.render.drawing import draw
from toolchat.ui.render.diff import diff_blocks, first_changes, is_diff
from toolchat.ui.render.languages import language_of
from toolchat.ui.theme import ADDED_BACKGROUND, REMOVED_BACKGROUND

DIFF = "@@ -9,3 +9,3 @@\n def f():\n-    return 1\n+    return 2\n pass"


def test_lines_have_the_numbers_of_their_files():
    assert draw(diff_blocks(DIFF)) == [
        " 9   def f():",
        "10 -     return 1",
        "10 +     return 2",
        "11   pass",
    ]


def test_changed_code_is_highlighted_on_a_tint():
    [block] = diff_blocks(DIFF, "src/a.py")
    _, removed, added, _ = block.rows(40)

    for row, tint in ((removed, REMOVED_BACKGROUND), (added, ADDED_BACKGROUND)):
        [keyword] = [segment for segment in row if segment.text == "return"]
        assert keyword.style.color is not None
        assert keyword.style.bgcolor.name == tint


def test_a_removed_line_of_dashes_is_not_taken_for_a_header():
    diff = "--- a\n+++ a\n@@ -1 +0,0 @@\n--- note\n--- b"

    assert draw(diff_blocks(diff))[3:] == ["1 - -- note", "    --- b"]


def test_a_text_that_is_no_diff_loses_nothing():
    assert draw(diff_blocks("+ one\n\x1b[2J")) == ["    + one", "    ␛[2J"]


def test_a_very_long_line_is_drawn_whole_in_several_blocks():
    blocks = diff_blocks("@@ -0,0 +1 @@\n+" + "x" * 10_000)

    assert len(blocks) > 2
    assert "".join(draw(blocks)).count("x") == 10_000


def test_the_first_changes_have_no_context_and_come_with_their_count():
    blocks, count = first_changes(DIFF, "", 1)

    assert draw(blocks) == ["10 -     return 1"]
    assert count == 2


@pytest.mark.parametrize("seed", range(30))
def test_every_number_names_the_line_that_is_shown(seed):
    chance = random.Random(seed)
    words = ["a", "b", "-- c", "++ d", "@@ -1 +1 @@", "e"]
    old, new = (chance.choices(words, k=chance.randint(1, 9)) for _ in range(2))
    diff = "\n".join(difflib.unified_diff([*old], [*new[1:], "z"], lineterm="", n=1))

    numbered = [row for row in draw(diff_blocks(diff)) if row[0].isdigit()]

    assert numbered
    for row in numbered:
        file = old if row[2] == "-" else [*new[1:], "z"]
        assert file[int(row[0]) - 1] == row[4:]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (DIFF, True),
        (f"diff --git a b\n{DIFF}", True),
        ("--- a title", False),
        (f"x\n{DIFF}", False),
    ],
)
def test_a_diff_is_known_by_its_start(text, expected):
    assert is_diff(text) is expected


@pytest.mark.parametrize(
    ("path", "language"),
    [("a/b.PY", "python"), ("q.sql", "sql"), ("Dockerfile", "docker"), ("src", ""), ("", "")],
)
def test_a_files_name_gives_its_language(path, language):
    assert language_of(path) == language
