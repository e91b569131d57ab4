"""Finds reasoning tags and markers in streaming text, wherever the deltas split them."""

import re
from collections.abc import Callable
from functools import cache
from typing import Protocol

from toolchat.dialects.text_calls.code import CodeTracker
from toolchat.dialects.text_calls.formats import (
    HERMES,
    MAX_START_CHARS,
    OPENING_TAGS,
    REASONING_TAGS,
    CallFormat,
    match_start,
)

MAX_PARTIAL_TAG_CHARS = 32
MAX_MARKER_NAME_CHARS = 300
MAX_TALK_CHARS = 40

_TAG = re.compile(
    r"< ?(?P<slash>/?) ?(?P<name>think|thinking|reasoning|tool|tool_call) ?>",
    re.IGNORECASE,
)
_PARTIAL_TAG = re.compile(r"< ?/? ?[A-Za-z_]{0,9} ?\Z")
_FAMILY_TAGS = (*OPENING_TAGS, *REASONING_TAGS)
_TOOL_NAME = re.compile(r"\s*([\w.\-]*)\s*")
_QUOTE_OR_TAG = re.compile(r"""["'<]""")
_ESCAPE_OR_QUOTE = {quote: re.compile(rf"\\.|{quote}|\\\Z", re.DOTALL) for quote in "\"'"}

# What follows an opening tag tells a marker from a sentence about the tag.
_CALL_AFTER_TAG = re.compile(r"\s*+[\w.\-]*+[({]", re.ASCII)
_TALK_AFTER_TAG = re.compile(
    r"""
      [ ]?[.,;:!?)/*"'\-]               # punctuation
    | [ ]?[^\x00-\x7f]                  # a script in which no tool is named
    | [ ]?</\w++>[ ]\w                  # an empty pair of tags, and then a word
    | [ ][^\W\d_]++                     # a plain word, with no arguments after it
      (?![\w\-]|\.\w|\s*+(?:\{|\((?:[{"')]|\w++=)))
    """,
    re.VERBOSE,
)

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

    def on_marker_start(self, name: str, written_as: CallFormat | None = None) -> None:
        """Begin a call. The name is empty if it is inside the arguments.

        With `written_as`, the arguments that follow are all that is between that format's tags.
        """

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
        self._closing_tag = ""
        self._has_read_family_call = False
        self._code = CodeTracker()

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
        text, tag = self._take_to_next_tag(of_any_family=self._reads_markers)
        self._emit_text(text)
        if tag is None:
            return

        if self._reads_markers and self._is_quoted(tag):
            self._emit_text(tag[0])
        elif self._reads_markers and tag[0] in OPENING_TAGS:
            self._follow_opening_tag(tag)
        elif tag[0] in REASONING_TAGS and self._previous_char != "`":
            self._closing_tag = REASONING_TAGS[tag[0]]
            self._state = self._scan_family_reasoning
        elif tag["name"]:
            self._follow_common_tag(tag)
        else:
            self._emit_text(tag[0])

    def _is_quoted(self, tag: re.Match[str]) -> bool:
        """Only the whole reply shows whether a call in code is meant, so for now it is text."""
        if tag["slash"]:
            return False
        if tag[0] in OPENING_TAGS or (tag["name"] and _is_tool_tag(tag)):
            return self._code.quotes_call()
        # A stray backtick must not turn reasoning, with the calls that it rehearses, into text.
        return self._code.is_in_block()

    def _follow_opening_tag(self, tag: re.Match[str]) -> None:
        """What comes after a family's tag shows whether it begins a call, and in which format."""
        start = match_start(self._buffer, tag.start())
        may_still_match = len(self._buffer) - tag.start() < MAX_START_CHARS
        if start is None and may_still_match and not self._is_closing:
            self._position = tag.start()
            self._needs_more = True
            return

        if start is None:
            is_quoted = self._buffer.startswith("`", tag.end())
            if tag["name"] and not is_quoted:
                self._follow_common_tag(tag)
            else:
                self._emit_text(tag[0])
            return

        written_as, name = start
        if written_as is HERMES:  # Its strings may hold the closing tag, as a marker's may.
            self._follow_common_tag(tag)
        else:
            self._closing_tag = written_as.tags[tag[0]]
            self._state = self._scan_family_call
            self._code.pass_call()
            self._listener.on_marker_start(name, written_as)

    def _follow_common_tag(self, tag: re.Match[str]) -> None:
        if self._opens_marker(tag):
            self._follow_marker_tag(tag)
        elif self._opens_reasoning(tag):
            self._state = self._scan_reasoning
        elif self._closes_unopened_reasoning(tag):
            # Open code stays open, since this tag may be part of what the model is quoting.
            self._has_reasoned = True
            self._has_text = False
            self._listener.on_text_was_reasoning()
        elif _is_tool_tag(tag) and self._has_read_family_call:
            pass  # A model that leaves out the outer opening tag still writes the closing one.
        else:
            self._emit_text(tag[0])

    def _follow_marker_tag(self, tag: re.Match[str]) -> None:
        after = self._buffer[tag.end() : tag.end() + MAX_TALK_CHARS]
        if _CALL_AFTER_TAG.match(after):
            self._state = self._scan_marker_name
        elif len(after) < MAX_TALK_CHARS and not self._is_closing:
            self._position = tag.start()
            self._needs_more = True
        elif _TALK_AFTER_TAG.match(after):
            self._emit_text(tag[0])
        else:
            self._state = self._scan_marker_name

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

    def _scan_family_reasoning(self) -> None:
        text, is_closed = self._take_to_closing_tag()
        self._listener.on_reasoning(text)
        if is_closed:
            self._state = self._scan_text

    def _scan_family_call(self) -> None:
        text, is_closed = self._take_to_closing_tag()
        if text:
            self._listener.on_marker_arguments(text)
        if is_closed:
            self._previous_char = ">"
            self._has_read_family_call = True
            self._state = self._scan_text
            self._listener.on_marker_end()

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
        self._code.pass_call()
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
        if self._reads_markers:
            self._code.add(text)
        self._listener.on_text(text)

    def _take(self, end: int) -> str:
        text = self._buffer[self._position : end]
        self._position = end
        return text

    def _take_to_closing_tag(self) -> tuple[str, bool]:
        """Take the text before the awaited tag, and say whether that tag has come."""
        end = self._buffer.find(self._closing_tag, self._position)
        if end >= 0:
            text = self._take(end)
            self._position += len(self._closing_tag)
            return text, True

        self._needs_more = True
        return self._take(self._find_partial_tag((self._closing_tag,))), False

    def _take_to_next_tag(self, *, of_any_family: bool = False) -> tuple[str, re.Match[str] | None]:
        """Take the next tag and the text before it. With no tag, take all that cannot begin one."""
        pattern = _compile_any_tag() if of_any_family else _TAG
        tag = pattern.search(self._buffer, self._position)
        if tag:
            text = self._take(tag.start())
            self._position = tag.end()
            return text, tag

        self._needs_more = True
        family_tags = _FAMILY_TAGS if of_any_family else ()
        return self._take(self._find_partial_tag(family_tags)), None

    def _find_partial_tag(self, family_tags: tuple[str, ...]) -> int:
        """Return where a tag may be beginning at the buffer's end, or else that end."""
        end = len(self._buffer)
        start = self._buffer.rfind("<", max(self._position, end - MAX_PARTIAL_TAG_CHARS))
        if start < 0 or self._is_closing:
            return end
        tail = self._buffer[start:]
        if _PARTIAL_TAG.match(tail) or any(tag.startswith(tail) for tag in family_tags):
            return start
        return end


@cache
def _compile_any_tag() -> re.Pattern[str]:
    """A family's tag has no `name`, unless it is a common tag too."""
    family_tags = "|".join(map(re.escape, _FAMILY_TAGS))
    return re.compile(f"(?i:{_TAG.pattern})|{family_tags}")


def _is_tool_tag(tag: re.Match[str]) -> bool:
    return tag["name"].lower().startswith("tool")
