"""The files that a message names with `@`. Every function blocks on the disk."""

from base64 import b64encode
from pathlib import Path

from toolchat.core import events as ev
from toolchat.core.errors import ToolchatError
from toolchat.core.mentions import list_mentions
from toolchat.core.pictures import find_picture_type
from toolchat.engine.prompt import find_workspace_file, read_prompt_text
from toolchat.gate.policy import Policy

MAX_PICTURE_BYTES = 5_000_000


def read_attachments(message: str, policy: Policy) -> list[ev.NoteAdded]:
    """Write a note for each `@path` that names a file. Any other `@word` is left as it is."""
    notes = []
    for name in list_mentions(message):
        path = find_workspace_file(policy, name)
        if path is not None:
            notes.append(_write_note(path, name))
    return notes


def _write_note(path: Path, name: str) -> ev.NoteAdded:
    heading = f"The user attached {name}:"
    try:
        with path.open("rb") as file:
            data = file.read(MAX_PICTURE_BYTES + 1)
    except OSError as error:
        raise ToolchatError(f"{name} cannot be read: {error.strerror}.") from None

    media_type = find_picture_type(data)
    if media_type is not None:
        if len(data) > MAX_PICTURE_BYTES:
            limit = f"{MAX_PICTURE_BYTES // 10**6} MB"
            raise ToolchatError(f"{name} is past the limit of {limit} for a picture.")
        picture = ev.Media(media_type, b64encode(data).decode(), name)
        return ev.NoteAdded(heading, [picture], attachment=name)

    if b"\0" in data:
        raise ToolchatError(f"{name} is neither UTF-8 text nor a PNG, JPEG, GIF or WebP picture.")
    return ev.NoteAdded(f"{heading}\n{read_prompt_text(path, name)}", attachment=name)
