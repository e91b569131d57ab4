"""Reads the content of another program's message. The APIs' kinds of block do not clash."""

import re
from dataclasses import dataclass, field
from typing import Any

from toolchat.core.events import Media
from toolchat.core.tools import Json
from toolchat.util.text import one_line, repair_surrogates, to_json

MAX_DETAILS_CHARS = 300

_DATA_URL = re.compile(r"data:([\w.+-]+/[\w.+-]+)(?:;[^;,]*)*;base64,", re.IGNORECASE)
# A program moves, adds or drops these from one request to the next.
_PASSING_FIELDS = ("type", "cache_control", "id", "status")


@dataclass
class Content:
    texts: list[str] = field(default_factory=list)
    media: list[Media] = field(default_factory=list)

    @property
    def text(self) -> str:
        return join_texts(self.texts)

    def add(self, content: Any) -> None:
        """Take a string, a block, or a list of them. What cannot be shown is named in brackets."""
        match content:
            case None:
                pass
            case str():
                self.texts.append(content)
            case list():
                for block in content:
                    self.add(block)
            case {"type": "text" | "input_text" | "output_text", "text": str(text)}:
                self.texts.append(text)
            case {"type": "summary_text" | "reasoning_text", "text": str(text)}:
                self.texts.append(text)
            case {"type": "refusal", "refusal": str(text)}:
                self.texts.append(text)
            case {"type": str(kind)}:
                self._add_block(kind, content)
            case {"text": str(text)} if content.keys() <= {"text", "cache_control"}:
                self.texts.append(text)
            case _:
                self.texts.append(to_json(content))

    def _add_block(self, kind: str, block: Json) -> None:
        media = _read_media(block)
        if media is not None:
            self.media.append(media)
            return
        match block:
            case {
                "source": {"type": "text", "data": inner} | {"type": "content", "content": inner}
            }:
                self.add(inner)
            case {"type": "search_result" | "compaction", "content": inner}:
                self.add(inner)
            case {"image_url": str(url) | {"url": str(url)}} | {"source": {"url": str(url)}}:
                self.texts.append(f"[{kind}: {shorten(url)}]")
            case _:
                self.texts.append(f"[{kind}: {describe(block)}]")


def read_content(content: Any) -> Content:
    read = Content()
    read.add(content)
    return read


def read_prompt(content: Any) -> str:
    """Read the words of a system prompt. It has none if it is of no form that an API takes."""
    texts = []
    for block in content if isinstance(content, list) else [content]:
        match block:
            case str(text) | {"text": str(text)} | {"content": str(text)}:
                texts.append(text)
    return join_texts(texts)


def join_texts(texts: list[str]) -> str:
    return repair_surrogates("\n\n".join(text for text in texts if text))


def read_string(value: Any) -> str:
    """Read a field that ought to be a string. Some programs give a number for an id."""
    if value is None:
        return ""
    return repair_surrogates(value) if isinstance(value, str) else to_json(value)


def describe(item: Json) -> str:
    """Sum up a block or an item in one line. The inspector has the whole of it."""
    details = {
        key: value
        for key, value in item.items()
        if key not in _PASSING_FIELDS and value is not None
    }
    return shorten(details or item.get("id"))


def shorten(details: Any) -> str:
    text = read_string(details)
    if len(text) <= MAX_DETAILS_CHARS:
        return one_line(text, MAX_DETAILS_CHARS)
    # A key that the cut divides could no longer be masked, so the last word goes whole.
    kept = re.match(r"(.*)[^\w.+/=~-]", text[:MAX_DETAILS_CHARS], re.DOTALL | re.ASCII)
    return one_line(kept[1] if kept else "", MAX_DETAILS_CHARS) + "…"


def _read_media(block: Json) -> Media | None:
    """Return nothing for media that the block only points to. Those are never fetched."""
    match block:
        case {"source": {"type": "base64", "media_type": str(media_type), "data": str(data)}}:
            return _make_media(media_type, data, block.get("title"))
        case {"input_audio": {"format": str(audio_format), "data": str(data)}}:
            return _make_media(f"audio/{audio_format}", data)
        case {"image_url": str(url) | {"url": str(url)}}:
            return _read_data_url(url)
        case {"file": {"file_data": str(url)} as file} | ({"file_data": str(url)} as file):
            return _read_data_url(url, file.get("filename"))
    return None


def _read_data_url(url: str, name: Any = None) -> Media | None:
    start = _DATA_URL.match(url)
    if start is None:
        return None
    return _make_media(start[1].lower(), url[start.end() :], name)


def _make_media(media_type: str, data: str, name: Any = None) -> Media:
    return Media(read_string(media_type), read_string(data), read_string(name))
