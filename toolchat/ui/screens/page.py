"""What the inspector's pages are made of."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from toolchat.ui.render.block import Block
from toolchat.ui.render.text_blocks import verbatim_blocks
from toolchat.ui.screens.section import Section
from toolchat.util.formatting import format_count


class Page(NamedTuple):
    """One tab of a step. Both functions are called only on demand, and may raise ToolchatError."""

    title: str
    make_blocks: Callable[[], list[Block]]
    make_text: Callable[[], str]
    """This makes what a copy gets."""
    copy_label: str = "copy"
    opens_at_end_of: str = ""
    """If this names a section, the page opens with that section's last rows in sight."""


def exact_page(title: str, make_text: Callable[[], str], language: str = "") -> Page:
    """Make a page that shows just the text that it copies."""
    return Page(title, lambda: verbatim_blocks(make_text(), language), make_text)


def text_section(title: str, text: str, language: str = "", *, is_open: bool = True) -> list[Block]:
    """Show text verbatim in a section, or show nothing if there is no text."""
    if not text:
        return []
    make_content = partial(verbatim_blocks, text, language, "  ")
    return [Section(title, text, make_content, is_open=is_open, size=format_size(text))]


def format_size(text: str) -> str:
    return f"{format_count(len(text))} chars"
