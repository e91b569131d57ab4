import pytest

from toolchat.ui.render.splitter import MAX_PIECE_LINES, MarkdownSplitter
from toolchat.ui.render.text_blocks import MAX_BLOCK_CHARS


def split(text):
    splitter = MarkdownSplitter()
    return splitter.feed(text) + splitter.open_pieces()


@pytest.mark.parametrize(
    ("text", "texts"),
    [
        ("one\n\ntwo\n", ["one", "two"]),
        ("- item\n\n  more\n", ["item", "more"]),
        ("one\r\ntwo\r\n", ["one\ntwo"]),
        ("  ```\n  x\n  ```\nafter\n", ["x", "after"]),
        ("````\n```\n````\n", ["```"]),
        ("```\n    ```\n```\n", ["    ```"]),
        ("```\n```py\n```\n", ["```py"]),
        ("text\n``", ["text"]),
        ("text\n```py", ["text"]),
    ],
    ids=[
        "paragraphs",
        "the paragraphs of an item",
        "CRLF",
        "an indented fence",
        "fewer marks close nothing",
        "deeper marks close nothing",
        "marks with a language close nothing",
        "half of the marks",
        "an unfinished opening fence",
    ],
)
def test_where_pieces_end(text, texts):
    assert ["\n".join(piece.lines) for piece in split(text)] == texts


def test_the_rest_of_a_long_fence_keeps_its_language():
    pieces = split("```py\n" + "x\n" * (MAX_PIECE_LINES + 1))
    assert (pieces[-1].lines, pieces[-1].language, pieces[-1].part) == (["x"], "py", 1)


@pytest.mark.parametrize(
    ("text", "margin"),
    [
        ("1. a\n\n   b", "   "),
        ("1. a\n  - b", "   • "),
        ("- a\n\t- b", "  • "),
        ("- a\n    - b\n- c", "• "),
        ("> - a\n>   ```\n>   b", "▎   "),
        ("> ```\n> a\nb", ""),
        ("- - -", ""),
        ("    - code", ""),
        ("> " * 50 + "a", "▎ " * 8),
    ],
)
def test_lists_and_quotes_become_the_margin(text, margin):
    assert split(text)[-1].first_margin == margin


@pytest.mark.parametrize("unit", ["seven.. ", "x"])
def test_a_long_line_is_cut_without_loss(unit):
    text = unit * (MAX_BLOCK_CHARS + 1)
    texts = ["\n".join(piece.lines) for piece in split(text)]
    assert max(map(len, texts)) <= MAX_BLOCK_CHARS
    assert "".join(texts) == text
