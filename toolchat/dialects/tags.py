"""Finds reasoning tags and `<tool>` markers in streaming text, wherever the deltas happen to split them."""

import re
from collections.abc import Iterator

Piece = tuple[str, str]
_TAG = re.compile(r"< ?(/?) ?(think|thinking|reasoning|tool|tool_call) ?>", re.IGNORECASE)
_PARTIAL_TAG = re.compile(r"< ?/? ?[A-Za-z_]{0,9} ?\Z")
_NAME = re.compile(r"\s*([\w.\-]*)\s*")
_IN_CALL = re.compile(r"""["'<]""")
_IN_STRING = {quote: re.compile(rf"\\.|{quote}|\\\Z", re.DOTALL) for quote in "\"'"}
_LONGEST_HEAD = 300


class TagScanner:
    """Yields (kind, text): text, reasoning, all_was_reasoning, call (its name), arguments, call_end."""

    def __init__(self, *, markers: bool) -> None:
        self._markers = markers
        self._state = self._in_text
        self._buffer, self._at = "", 0
        self._closing = False
        self._waiting = False
        self._has_text = self._has_reasoned = False
        self._previous = ""
        self._quote = ""

    def feed(self, text: str) -> Iterator[Piece]:
        if self._state == self._in_text and self._at == len(self._buffer) and "<" not in text:
            return self._emit_text(text)
        return self._scan(text)

    def _scan(self, text: str) -> Iterator[Piece]:
        self._buffer, self._at, self._waiting = self._buffer[self._at :] + text, 0, False
        while self._at < len(self._buffer) and not self._waiting:
            yield from self._state()

    def close(self) -> Iterator[Piece]:
        self._closing = True
        yield from self._scan("")

    def _take(self, end: int) -> str:
        text, self._at = self._buffer[self._at : end], end
        return text

    def _next_tag(self) -> tuple[str, re.Match[str] | None]:
        """The text before the next tag. With no tag, all that cannot be the start of one."""
        if tag := _TAG.search(self._buffer, self._at):
            before = self._take(tag.start())
            self._at = tag.end()
            return before, tag
        self._waiting = True
        partial = not self._closing and _PARTIAL_TAG.search(self._buffer, max(self._at, len(self._buffer) - 16))
        return self._take(partial.start() if partial else len(self._buffer)), None

    def _in_text(self) -> Iterator[Piece]:
        text, tag = self._next_tag()
        yield from self._emit_text(text)
        if not tag:
            return
        closes, is_tool = bool(tag[1]), tag[2].lower().startswith("tool")
        quoted = self._previous == "`"  # The model is talking about the tag.
        if is_tool and self._markers and not closes:
            self._state = self._in_head
        elif not (is_tool or closes or quoted) and (self._markers or not self._has_text):
            self._state = self._in_reasoning
        elif self._ends_untagged_reasoning(tag):
            self._has_reasoned, self._has_text = True, False
            yield "all_was_reasoning", ""
        else:
            yield from self._emit_text(tag[0])

    def _ends_untagged_reasoning(self, tag: re.Match[str]) -> bool:
        """Some templates put the opening tag in the prompt."""
        mentioned = self._previous in (("`",) if self._markers else ("`", " ", '"', "'"))
        return tag[0].lower() == "</think>" and not self._has_reasoned and not mentioned

    def _emit_text(self, text: str) -> Iterator[Piece]:
        if text:
            self._previous = text[-1]
            self._has_text |= not text.isspace()
            self._has_reasoned |= text.lower() == "<think>"  # Its closing tag is text as well.
            yield "text", text

    def _in_reasoning(self) -> Iterator[Piece]:
        text, tag = self._next_tag()
        yield "reasoning", text
        if tag and tag[1] and not tag[2].lower().startswith("tool"):
            self._state, self._has_reasoned = self._in_text, True
        elif tag:
            yield "reasoning", tag[0]

    def _in_head(self) -> Iterator[Piece]:
        head = _NAME.match(self._buffer, self._at, self._at + _LONGEST_HEAD)
        assert head  # Every part of the pattern is optional.
        if head.end() == len(self._buffer) and not self._closing:
            self._waiting = True
            return
        self._at, self._state, self._previous = head.end(), self._in_call, "("
        yield "call", head[1]

    def _in_call(self) -> Iterator[Piece]:
        found = _IN_CALL.search(self._buffer, self._at)
        if text := self._take(found.start() if found else len(self._buffer)):
            self._previous = text.rstrip()[-1:] or self._previous
            yield "arguments", text
        if not found:
            return
        tag = _TAG.match(self._buffer, self._at)
        if tag and tag[2].lower().startswith("tool"):
            # A second opening tag leaves this call without its end.
            self._at, self._state = tag.end(), self._in_text if tag[1] else self._in_head
            self._previous = ">"
            if tag[1]:
                yield "call_end", ""
        elif not self._closing and _PARTIAL_TAG.match(self._buffer, self._at):
            self._waiting = True
        else:
            if found[0] != "<" and self._previous in "({[,:=":  # Elsewhere it is an apostrophe.
                self._state, self._quote = self._in_string, found[0]
            self._previous = found[0]
            yield "arguments", self._take(self._at + 1)

    def _in_string(self) -> Iterator[Piece]:
        end = len(self._buffer)
        for found in _IN_STRING[self._quote].finditer(self._buffer, self._at):
            if found[0] == self._quote:
                self._state, end = self._in_call, found.end()
                break
            if found[0] == "\\" and not self._closing:
                self._waiting, end = True, found.start()
        yield "arguments", self._take(end)
