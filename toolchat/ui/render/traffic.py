"""Draws an MCP server's traffic, each line after its time and its source."""

from toolchat.core.traffic import TrafficLine
from toolchat.core.traffic_text import is_frame, label, name_frame, unpad, write_line
from toolchat.ui.render.ansi import strip_colours
from toolchat.ui.render.block import Block
from toolchat.ui.render.printed import keep_last_redraws
from toolchat.ui.render.results import indent_json
from toolchat.ui.render.text_blocks import verbatim_blocks, wrapped_blocks
from toolchat.ui.theme import MUTED


def line_blocks(line: TrafficLine, time: str) -> list[Block]:
    if is_frame(line):
        heading = wrapped_blocks(name_frame(line), "bold", (f"{time}  ", MUTED))
        return heading + frame_blocks(line, indent=len(time) + len("    "))
    text = unpad(keep_last_redraws(strip_colours(line.text)))
    return row_blocks(time, label(line), text, MUTED if line.kind == "omitted" else "")


def row_blocks(time: str, source: str, text: str, style: str = "") -> list[Block]:
    return wrapped_blocks(text, style, (write_line(time, source, ""), MUTED))


def frame_blocks(line: TrafficLine, indent: int) -> list[Block]:
    """A frame that was cut is indented as far as it goes. An HTTP failure is no JSON at all."""
    gutter = " " * indent
    if not line.text.startswith("{"):
        return verbatim_blocks(line.text, gutter=gutter)
    return verbatim_blocks(indent_json(line.text), "json", gutter)
