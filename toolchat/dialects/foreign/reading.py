"""Collects the parts and tools of another program's request, for the reader of each API."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from toolchat.core import events as ev
from toolchat.core.tools import Json, ToolSpec
from toolchat.dialects.foreign.content import (
    Content,
    describe,
    join_texts,
    read_content,
    read_prompt,
    read_string,
)
from toolchat.dialects.foreign.declarations import DeclarationError, read_declaration
from toolchat.dialects.foreign.parsed import Message, Part, Reply, RequestError, Result
from toolchat.dialects.lenient import as_list, list_objects

SYSTEM_ROLES = ("system", "developer")

# Claude Code and codex send these as the user's. They would begin a turn, and become its title.
_CONTEXT_START = re.compile(
    r"\s*(?:<(?P<tag>system-reminder|environment_context|user_instructions)>"
    r"|# AGENTS\.md instructions)"
)


@dataclass
class _ReplyPieces:
    words: Content = field(default_factory=Content)
    reasoning: Content = field(default_factory=Content)
    calls: list[ev.Call] = field(default_factory=list)
    hosted: list[tuple[str, str]] = field(default_factory=list)

    def finish(self) -> Reply:
        names = [f"[{media.media_type}]" for media in self.words.media]
        text = join_texts(self.words.texts + names)
        return Reply(text, self.reasoning.text, self.calls, self.hosted)


class PartCollector:
    """Takes a history in its order. What the model says with nothing between is one reply."""

    def __init__(self) -> None:
        self.position = 0
        """The reader sets this to the position of the message or item that it is reading."""
        self.positions: list[int] = []
        self._parts: list[Message | _ReplyPieces | Result] = []

    def finish(self) -> list[Part]:
        return [part.finish() if isinstance(part, _ReplyPieces) else part for part in self._parts]

    def add_message(self, role: Any, content: Any) -> None:
        """Take a message that is not the model's. A role that no API has is shown with it."""
        read = read_content(content)
        if role == "user":
            self._add_user_message(read)
            return
        if role not in SYSTEM_ROLES:
            read.texts.insert(0, f"[role: {read_string(role) or 'none'}]")
        self._add(Message("system", read.text, read.media))

    def add_unknown(self, item: Any) -> None:
        if isinstance(item, dict):
            text = f"[{read_string(item.get('type')) or 'item'}: {describe(item)}]"
        else:
            text = f"[item: {read_string(item) or 'null'}]"
        self._add(Message("system", text))

    def add_result(self, call_id: Any, content: Any, *, is_error: bool = False) -> None:
        read = read_content(content)
        self._add(Result(read_string(call_id), read.text, read.media, is_error))

    def add_words(self, content: Any) -> None:
        self._open_reply().words.add(content)

    def add_reasoning(self, content: Any) -> None:
        self._open_reply().reasoning.add(content)

    def add_hosted(self, name: Any, details: str) -> None:
        self._open_reply().hosted.append((read_string(name), details))

    def add_call(
        self,
        call_id: Any,
        name: Any,
        arguments: Any,
        *,
        namespace: Any = None,
        style: ev.CallStyle = "json",
    ) -> None:
        calls = self._open_reply().calls
        call = ev.Call(
            number=0,
            index=len(calls),
            id=read_string(call_id),
            name=read_string(name),
            namespace=read_string(namespace),
            arguments=read_string(arguments),
            style=style,
            is_literal=True,
        )
        calls.append(call)

    def _add_user_message(self, content: Content) -> None:
        context, words = _split_context(content.text)
        if context:
            self._add(Message("system", context))
        if words or content.media or not context:
            self._add(Message("user", words, content.media))

    def _add(self, part: Message | _ReplyPieces | Result) -> None:
        self._parts.append(part)
        self.positions.append(self.position)

    def _open_reply(self) -> _ReplyPieces:
        if self._parts and isinstance(self._parts[-1], _ReplyPieces):
            return self._parts[-1]
        reply = _ReplyPieces()
        self._add(reply)
        return reply


def _split_context(text: str) -> tuple[str, str]:
    """Return what a program has put ahead of the user's words, and those words."""
    start = 0
    while opening := _CONTEXT_START.match(text, start):
        closing = f"</{opening['tag'] or 'INSTRUCTIONS'}>"
        end = text.find(closing, opening.end())
        if end < 0:
            break
        start = end + len(closing)
    if start == 0:
        return "", text
    return text[:start].strip(), text[start:].strip()


def take_messages(body: Json) -> list[Any]:
    messages = body.get("messages")
    if not isinstance(messages, list):
        raise RequestError("The request has no list of `messages`.")
    return messages


def read_effort(settings: Any) -> str:
    return read_string(settings.get("effort")) if isinstance(settings, dict) else ""


def list_blocks(body: Json) -> list[Json]:
    """List the blocks of content in all of a body's messages."""
    messages = list_objects(body.get("messages"))
    return [block for message in messages for block in list_objects(message.get("content"))]


def is_instruction(message: Any) -> bool:
    if not isinstance(message, dict) or message.get("type") not in (None, "message"):
        return False
    return message.get("role") in SYSTEM_ROLES


def join_instructions(messages: Iterable[Json]) -> str:
    return join_texts([read_prompt(message.get("content")) for message in messages])


def read_tools(entries: Any, namespace: str = "") -> list[ToolSpec]:
    """Leave out the provider's own tools, and what is too faulty to be called."""
    specs = []
    for entry in as_list(entries):
        match entry:
            case {"type": "namespace", "name": str(name)}:
                specs += read_tools(entry.get("tools"), name)
            case _:
                with suppress(DeclarationError):
                    specs.append(read_declaration(entry, namespace))
    return specs
