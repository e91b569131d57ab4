import pytest

from toolchat.ui.render.splitter import MAX_PIECE_LINES, MarkdownSplitter, Piece
from toolchat.ui.render.text_blocks import MAX_BLOCK_CHARS


def split(text):
    splitter = MarkdownSplitter()
    pieces = [*splitter.feed(text), splitter.open_piece()]
    return [piece for piece in pieces if piece is not None]


@pytest.mark.parametrize(
    ("text", "texts"),
    [
        ("one\n\ntwo\n", ["one\n", "two"]),
        ("- item\n\n  more\n", ["- item\n\n  more"]),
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
        "indented text stays with its list",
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
    assert [piece.text for piece in split(text)] == texts


def test_the_rest_of_a_long_fence_keeps_its_language():
    pieces = split("```py\n" + "x\n" * (MAX_PIECE_LINES + 1))
    assert pieces[-1] == Piece("x", "py", is_continuation=True)


def test_the_rest_of_a_long_table_repeats_its_head():
    pieces = split("|a|\n|-|\n" + "|1|\n" * (MAX_PIECE_LINES - 1))
    assert pieces[-1].text == "|a|\n|-|\n|1|"


@pytest.mark.parametrize("unit", ["seven.. ", "x"])
def test_a_long_line_is_cut_without_loss(unit):
    text = unit * (MAX_BLOCK_CHARS + 1)
    texts = [piece.text for piece in split(text)]
    assert max(map(len, texts)) <= MAX_BLOCK_CHARS
    assert "".join(texts) == text
