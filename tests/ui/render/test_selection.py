from textual.geometry import Offset
from textual.selection import Selection

from toolchat.ui.render.line import make_line, to_strip
from toolchat.ui.render.selection import extract_text, highlight_span, line_number
from toolchat.ui.render.text_blocks import VerbatimText, WrappedText


def test_wrapped_code_is_copied_as_one_line_without_its_gutter():
    blocks = [VerbatimText("abc defgh", gutter="│ ")]
    assert extract_text(blocks, 6, Selection(None, None)) == "abc defgh"


def test_a_selection_can_begin_and_end_inside_blocks():
    blocks = [WrappedText(text) for text in ("zero", "one", "two", "three")]
    selection = Selection(Offset(1, line_number(1, 0)), Offset(2, line_number(2, 0)))
    assert extract_text(blocks, 20, selection) == "ne\ntw"


def test_a_span_is_counted_in_characters_and_not_in_cells():
    strip = highlight_span(to_strip(make_line("東京ab"), 20), (1, 3))
    selected = [segment.text for segment in strip if segment.style and segment.style.reverse]
    assert selected == ["京a"]
