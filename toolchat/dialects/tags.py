"""Finds reasoning tags and `<tool>` markers in streaming text, wherever the deltas split them."""

import re
from collections.abc import Callable
from typing import Protocol

MAX_PARTIAL_TAG_CHARS = 16
MAX_MARKER_NAME_CHARS = 300

_TAG = re.compile(
    r"< ?(?P<slash>/?) ?(?P<name>think|thinking|reasoning|tool|tool_call) ?>",
    re.IGNORECASE,
)
_PARTIAL_TAG = re.compile(r"< ?/? ?[A-Za-z_]{0,9} ?\Z")
_TOOL_NAME = re.compile(r"\s*([\w.\-]*)\s*")
_QUOTE_OR_TAG = re.compile(r"""["'<]""")
_ESCAPE_OR_QUOTE = {quote: re.compile(rf"\\.|{quote}|\\\Z", re.DOTALL) for quote in "\"'"}

# A quote opens a string only after one of these. Elsewhere it is an apostrophe.
_BEFORE_STRING = "({[,:="


class TagListener(Protocol):
    """Is told what a TagScanner finds, in the order of the text."""

    def on_text(self, text: str) -> None:
        """Take text that is outside all tags."""

    def on_reasoning(self, text: str) -> None:
        """Take text that is inside reasoning tags. It may be empty."""

    def on_text_was_reasoning(self) -> None:
        """Treat all the text and markers so far as reasoning, whose opening tag never came."""

    def on_marker_start(self, name: str) -> None:
        """Begin a call. The name is empty if it is inside the arguments."""

    def on_marker_arguments(self, text: str) -> None:
        """Take more of the latest call's arguments, with their parentheses."""

    def on_marker_end(self) -> None:
        """End the latest call. This never comes for a call that has no closing tag."""


class TagScanner:
    """A state machine. Each `_scan_...` method is a state, and consumes some of the buffer."""

    def __init__(self, listener: TagListener, *, reads_markers: bool) -> None:
        self._listener = listener
        self._reads_markers = reads_markers
        self._state: Callable[[], None] = self._scan_text
        self._buffer = ""
        self._position = 0
        self._needs_more = False
        self._is_closing = False
        self._has_text = False
        self._has_reasoned = False
        self._previous_char = ""
        self._open_quote = ""

    def feed(self, text: str) -> None:
        is_between_tags = self._state == self._scan_text and self._position == len(self._buffer)
        if is_between_tags and "<" not in text:
            self._emit_text(text)
        else:
            self._scan(text)

    def close(self) -> None:
        """Hand on what was held back because it might have begun a tag."""
        self._is_closing = True
        self._scan("")

    def _scan(self, text: str) -> None:
        self._buffer = self._buffer[self._position :] + text
        self._position = 0
        self._needs_more = False
        while self._position < len(self._buffer) and not self._needs_more:
            self._state()

    def _scan_text(self) -> None:
        text, tag = self._take_to_next_tag()
        self._emit_text(text)
        if tag is None:
            return

        if self._opens_marker(tag):
            self._state = self._scan_marker_name
        elif self._opens_reasoning(tag):
            self._state = self._scan_reasoning
        elif self._closes_unopened_reasoning(tag):
            self._has_reasoned = True
            self._has_text = False
            self._listener.on_text_was_reasoning()
        else:
            self._emit_text(tag[0])

    def _opens_marker(self, tag: re.Match[str]) -> bool:
        return self._reads_markers and _is_tool_tag(tag) and not tag["slash"]

    def _opens_reasoning(self, tag: re.Match[str]) -> bool:
        # After a backtick, the model is talking about the tag.
        if _is_tool_tag(tag) or tag["slash"] or self._previous_char == "`":
            return False
        return self._reads_markers or not self._has_text

    def _closes_unopened_reasoning(self, tag: re.Match[str]) -> bool:
        """Some templates put the opening tag in the prompt, so only the closing one is sent."""
        if tag[0].lower() != "</think>" or self._has_reasoned:
            return False
        if self._reads_markers:
            return self._previous_char != "`"
        return self._previous_char not in ("`", " ", '"', "'")

    def _scan_reasoning(self) -> None:
        text, tag = self._take_to_next_tag()
        self._listener.on_reasoning(text)
        if tag is None:
            return

        if tag["slash"] and not _is_tool_tag(tag):
            self._has_reasoned = True
            self._state = self._scan_text
        else:
            self._listener.on_reasoning(tag[0])

    def _scan_marker_name(self) -> None:
        limit = self._position + MAX_MARKER_NAME_CHARS
        name = _TOOL_NAME.match(self._buffer, self._position, limit)
        assert name  # Every part of the pattern is optional.
        if name.end() == len(self._buffer) and not self._is_closing:
            self._needs_more = True
            return

        self._position = name.end()
        self._previous_char = "("
        self._state = self._scan_arguments
        self._listener.on_marker_start(name[1])

    def _scan_arguments(self) -> None:
        found = _QUOTE_OR_TAG.search(self._buffer, self._position)
        text = self._take(found.start() if found else len(self._buffer))
        if text:
            self._previous_char = text.rstrip()[-1:] or self._previous_char
            self._listener.on_marker_arguments(text)
        if found is None:
            return

        tag = _TAG.match(self._buffer, self._position)
        if tag and _is_tool_tag(tag):
            self._leave_marker(tag)
        elif not self._is_closing and _PARTIAL_TAG.match(self._buffer, self._position):
            self._needs_more = True
        else:
            char = self._take(self._position + 1)
            if char != "<" and self._previous_char in _BEFORE_STRING:
                self._open_quote = char
                self._state = self._scan_string
            self._previous_char = char
            self._listener.on_marker_arguments(char)

    def _leave_marker(self, tag: re.Match[str]) -> None:
        self._position = tag.end()
        self._previous_char = ">"
        if tag["slash"]:
            self._state = self._scan_text
            self._listener.on_marker_end()
        else:
            # A second opening tag leaves this call without its end.
            self._state = self._scan_marker_name

    def _scan_string(self) -> None:
        end = len(self._buffer)
        for found in _ESCAPE_OR_QUOTE[self._open_quote].finditer(self._buffer, self._position):
            if found[0] == self._open_quote:
                end = found.end()
                self._state = self._scan_arguments
                break
            # A backslash at the very end escapes a character that has yet to come.
            if found[0] == "\\" and not self._is_closing:
                end = found.start()
                self._needs_more = True
        self._listener.on_marker_arguments(self._take(end))

    def _emit_text(self, text: str) -> None:
        if not text:
            return
        self._previous_char = text[-1]
        if not text.isspace():
            self._has_text = True
        # If an opening tag is text, then so is its closing tag.
        if text.lower() == "<think>":
            self._has_reasoned = True
        self._listener.on_text(text)

    def _take(self, end: int) -> str:
        text = self._buffer[self._position : end]
        self._position = end
        return text

    def _take_to_next_tag(self) -> tuple[str, re.Match[str] | None]:
        """Take the next tag and the text before it. With no tag, take all that cannot begin one."""
        tag = _TAG.search(self._buffer, self._position)
        if tag:
            text = self._take(tag.start())
            self._position = tag.end()
            return text, tag

        self._needs_more = True
        end = len(self._buffer)
        if not self._is_closing:
            earliest = max(self._position, end - MAX_PARTIAL_TAG_CHARS)
            partial = _PARTIAL_TAG.search(self._buffer, earliest)
            if partial:
                end = partial.start()
        return self._take(end), None


def _is_tool_tag(tag: re.Match[str]) -> bool:
    return tag["name"].lower().startswith("tool")
