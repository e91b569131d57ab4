"""Tabs that take clicks. They fit in a pane's border title, and so cost no row."""

from collections.abc import Sequence

from textual.content import Content
from textual.style import Style

from toolchat.util.text import one_line, visible

MAX_TITLE_CHARS = 40


def format_tabs(titles: Sequence[str], current: int, action: str) -> Content:
    """A click on a tab runs the action, such as `screen.show_page`, with the tab's index."""
    tabs = []
    for index, title in enumerate(titles):
        style = "bold reverse $primary" if index == current else "$text-muted"
        tab = Content.styled(f" {visible(one_line(title, MAX_TITLE_CHARS))} ", style)
        tabs.append(tab.stylize(Style.from_meta({"@click": f"{action}({index})"})))
    return Content().join(tabs)
