"""The line in the panel under which a turn's calls stand."""

from textual.strip import Strip

from toolchat.ui.render.block import Block
from toolchat.ui.render.call_facts import CallFacts
from toolchat.ui.render.line import make_line, to_strip
from toolchat.ui.theme import BAD, BORDER, MUTED
from toolchat.util.formatting import pluralize


class Divider(Block):
    """Whoever changes `calls`, or one of them, must call `invalidate`."""

    def __init__(self, title: str) -> None:
        self.title = title
        self.calls: list[CallFacts] = []

    def draw(self, width: int) -> list[Strip]:
        line = make_line((f"{self.title} · {pluralize(len(self.calls), 'call')}", MUTED))
        failure_count = sum(call.has_failed for call in self.calls)
        if failure_count:
            line += make_line((" · ", MUTED), (f"{failure_count} failed", BAD))
        if line.cell_len < width:
            line += make_line((" " + "╌" * (width - line.cell_len - 1), BORDER))
        return [to_strip(line, width)]
