import pytest

from toolchat.ui.render.line import align_ends, make_line, safe_content, to_strip


@pytest.mark.parametrize(
    ("text", "shown"),
    [("a\nb", "a␊b"), ("a\tb", "a b"), ("\x1b[2J", "␛[2J"), ("[b]x[/b]", "[b]x[/b]")],
)
def test_a_line_shows_any_text_on_one_row(text, shown):
    assert make_line(text, (text, "bold")).plain == shown * 2


def test_a_row_that_is_too_wide_ends_in_an_ellipsis():
    assert to_strip(make_line("abcdef"), 4).text == "abc…"


@pytest.mark.parametrize(("left", "row"), [("ab", "ab     end"), ("abcdefghij", "abcde… end")])
def test_the_right_end_keeps_its_place(left, row):
    assert align_ends(make_line(left), make_line("end"), 10).plain == row


@pytest.mark.parametrize("style", ["", "bold"])
def test_content_holds_neither_markup_nor_controls(style):
    assert safe_content("[b]\x9b", style).plain == "[b]<U+009B>"
