"""Prepares what a tool has printed for the screen."""

from dataclasses import dataclass

from toolchat.sdk.printed import MAX_PRINTED_CHARS


@dataclass(frozen=True)
class Printed:
    """The end of a running call's output."""

    text: str = ""
    lines_above: int = 0

    def extended(self, more: str) -> "Printed":
        text = self.text + more
        start = max(0, len(text) - MAX_PRINTED_CHARS)
        return Printed(text[start:], self.lines_above + text.count("\n", 0, start))


def keep_last_redraws(text: str) -> str:
    """Leave of a progress bar, which redraws its line after a carriage return, its last state."""
    if "\r" not in text:
        return text
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))
