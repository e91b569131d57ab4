import random

import pytest

from toolchat.ui.render.excerpts import take_head, take_tail
from toolchat.ui.render.results import Formatted
from toolchat.ui.render.text_blocks import verbatim_blocks

WIDTH = 12


def make_lines(chance):
    """Each line is a run of its own letter, so that a row tells which line it is from."""
    letters = "abcdefghij"[: chance.randint(1, 10)]
    return [letter * chance.choice([1, 5, WIDTH, WIDTH + 1, 40, 4000]) for letter in letters]


@pytest.mark.parametrize("take", [take_head, take_tail])
@pytest.mark.parametrize("seed", range(60))
def test_an_excerpt_tells_truly_what_it_leaves_out(take, seed):
    chance = random.Random(seed)
    lines = make_lines(chance)
    count = chance.randint(1, 6)

    excerpt = take(Formatted("\n".join(lines), verbatim_blocks), WIDTH, count)

    shown = "".join(row.text for row in excerpt.rows)
    assert 0 < len(excerpt.rows) <= count
    assert excerpt.hidden_lines == sum(line[0] not in shown for line in lines)
    assert excerpt.has_cut_line == any(0 < shown.count(line[0]) < len(line) for line in lines)


@pytest.mark.parametrize("take", [take_head, take_tail])
@pytest.mark.parametrize("text", ["x" * 1_000_000, "x\n" * 500_000], ids=["one line", "lines"])
def test_only_a_little_of_a_long_text_is_laid_out(take, text):
    sizes = []

    def make_blocks(part):
        sizes.append(len(part))
        return verbatim_blocks(part)

    take(Formatted(text, make_blocks), WIDTH, 3)

    assert sum(sizes) < 500
