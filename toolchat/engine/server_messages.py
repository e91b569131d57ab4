"""Turns a server's resource or prompt into the notes and the text that start a turn."""

from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter

from toolchat.core import events as ev
from toolchat.core.errors import ToolchatError
from toolchat.core.offerings import Message, Part
from toolchat.engine.attachments import MAX_PICTURE_BYTES
from toolchat.engine.prompt import MAX_ATTACHED_BYTES

MAX_PARTS = 200

# Some servers refuse a conversation that starts or ends with the model's own words.
OPENING = "An example follows."
CLOSING = "Go on."


def write_attachment(name: str, parts: Sequence[Part]) -> ev.NoteAdded:
    """Write the note for a resource, or raise ToolchatError with the bare cause."""
    _check_size(parts)
    text = "\n".join([f"The user attached {name}:", *(part.text for part in parts)])
    return ev.NoteAdded(text, _list_media(parts), attachment=name)


def write_prompt(line: str, name: str, parts: Sequence[Part]) -> Message:
    """Keep each role's turn apart, or raise ToolchatError with the bare cause."""
    parts = [part for part in parts if part.text.strip() or part.media]
    _check_size(parts)

    def note(text: str, media: Sequence[ev.Media] = ()) -> ev.NoteAdded:
        return ev.NoteAdded(text, list(media), attachment=name)

    notes = [note(OPENING)] if parts[0].role == "assistant" else []
    for role, group in groupby(parts, key=attrgetter("role")):
        run = list(group)
        text = "\n\n".join(part.text for part in run)
        media = _list_media(run)
        if role == "user":
            notes.append(note(text, media))
            continue
        notes.append(ev.NoteAdded(text, attachment=name, role="assistant"))
        if media:  # No API takes a picture from the model.
            notes.append(note("This belongs to your last message:", media))

    if parts[-1].role == "assistant":
        return Message(CLOSING, notes, line)
    last = notes.pop()
    if last.media:  # A turn's own message holds only text.
        notes.append(note("This belongs to the next message:", last.media))
    return Message(last.text, notes, line)


def _list_media(parts: Sequence[Part]) -> list[ev.Media]:
    return [media for part in parts for media in part.media]


def _check_size(parts: Sequence[Part]) -> None:
    if not parts:
        raise ToolchatError("the server gave nothing for it")
    if len(parts) > MAX_PARTS:
        raise ToolchatError(f"it is past the limit of {MAX_PARTS} parts")
    if sum(len(part.text.encode()) for part in parts) > MAX_ATTACHED_BYTES:
        raise ToolchatError(f"it is past the limit of {MAX_ATTACHED_BYTES // 1000} KB for text")
    if sum(len(media.base64) * 3 // 4 for media in _list_media(parts)) > MAX_PICTURE_BYTES:
        limit = f"{MAX_PICTURE_BYTES // 10**6} MB"
        raise ToolchatError(f"it is past the limit of {limit} for pictures and documents")
