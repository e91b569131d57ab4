import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from toolchat.ui.render.wrap import longest_word, wrap_code, wrap_words

LINES = st.text(st.sampled_from("ab /東。\u0301"), max_size=60)
ROOMS = st.integers(2, 12)


def wrap(line, room):
    return [line[start:end] for start, end in wrap_words(line, room)]


@given(LINES, ROOMS)
def test_prose_fits_and_loses_only_spaces(line, room):
    rows = wrap(line, room)
    assert max(map(cell_len, rows)) <= room
    assert "".join(rows).replace(" ", "") == line.replace(" ", "")


@given(LINES, ROOMS, ROOMS)
def test_code_fits_and_loses_nothing(line, first_room, room):
    first, *others = [line[start:end] for start, end in wrap_code(line, first_room, room)]
    assert cell_len(first) <= first_room
    assert all(cell_len(row) <= room for row in others)
    assert first + "".join(others) == line


@given(st.lists(st.text("aя/", min_size=1, max_size=8), min_size=1), st.integers(2, 5))
def test_no_word_is_broken_that_a_row_could_hold(words, spare):
    line = " ".join(words)
    assert " ".join(wrap(line, max(spare, longest_word(line)))).split() == words


@pytest.mark.parametrize(
    ("line", "rows"),
    [
        ("ab 東京都に行く", ["ab 東京", "都に行く"]),
        ("東京都に。行く", ["東京都", "に。行く"]),
        ("東京Python", ["東京", "Python"]),
        ("한국 문장은", ["한국", "문장은"]),
        ("src/ui/render", ["src/ui/", "render"]),
    ],
    ids=["ideographs", "a full stop", "Latin among them", "Korean has spaces", "a path"],
)
def test_where_a_row_ends(line, rows):
    assert wrap(line, 8) == rows
