"""Reads blocks as the text that they show."""

from textual.selection import Selection

from toolchat.ui.render.selection import extract_text


def draw(blocks, width=40):
    return [row.text.rstrip() for block in blocks for row in block.rows(width)]


def copy_all(blocks, width=40):
    return extract_text(blocks, width, Selection(None, None))


def style_of(blocks, text, in_row=""):
    """Return every style in which a text is drawn."""
    rows = [row for block in blocks for row in block.rows(80) if in_row in row.text]
    return {segment.style for row in rows for segment in row if text in segment.text}
