"""Writes an MCP server's traffic for people to read."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby

from toolchat.core.traffic import TrafficLine
from toolchat.util.text import one_line

MAX_FRAME_NAME_CHARS = 40

_LABELS = {"sent": "→", "received": "←", "omitted": "…"}
_LABEL_WIDTH = len("stderr")
# A frame may be cut, so only its start is read. There, the envelope comes before the content.
_FRAME_START = re.compile(
    r'\{(?:"(?:jsonrpc|id)":[^,]{1,80},){0,2}"(?:method":"(?P<method>[^"]*)"|(?P<reply>result|error)")'
)
# The Python SDK logs through Rich, which pads a column for the time, the level and the place.
_PADDING = re.compile(r"^ {29}|^ {20}(?=[A-Z]{4,8} )|(?<=\S) +(?=  \S+\.py:\d+$)")


def is_frame(line: TrafficLine) -> bool:
    return line.kind in ("sent", "received")


def is_result(line: TrafficLine) -> bool:
    return line.kind == "received" and name_frame(line).endswith(" result")


def label(line: TrafficLine) -> str:
    return _LABELS.get(line.kind, line.kind)


def name_frame(line: TrafficLine) -> str:
    """Give a frame's direction and its method, or whether it is a result or an error."""
    start = _FRAME_START.match(line.text)
    name = line.text if start is None else start["method"] or start["reply"] or ""
    return f"{label(line)} {one_line(name, MAX_FRAME_NAME_CHARS)}"


def summarize_frames(lines: Iterable[TrafficLine]) -> str:
    names = [name_frame(line).replace("notifications/", "") for line in lines if is_frame(line)]
    parts = []
    for name, run in groupby(names):
        count = len(list(run))
        parts.append(name if count == 1 else f"{name} ×{count}")
    return "  ".join(parts)


def unpad(text: str) -> str:
    """Take out the blank columns that would push a log's text out of sight."""
    return _PADDING.sub("", text)


def write_output(lines: Iterable[TrafficLine]) -> str:
    """Write what a server has printed and logged, without the frames."""
    return "\n".join(
        f"… {line.text}" if line.kind == "omitted" else unpad(line.text)
        for line in lines
        if not is_frame(line)
    )


def write_line(time: str, source: str, text: str) -> str:
    """Write a row of a timeline. Further lines are indented, so none can pose as another row."""
    start = f"{time}  {source:<{_LABEL_WIDTH}}  "
    return start + text.replace("\n", "\n" + " " * len(start))


def write_offset(seconds: float) -> str:
    return f"{seconds:+8.3f}"


def write_traffic(lines: Sequence[TrafficLine]) -> str:
    """Write every line whole, after its seconds since the first."""
    return "\n".join(
        write_line(write_offset(line.at - lines[0].at), label(line), line.text) for line in lines
    )
