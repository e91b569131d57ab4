"""Writes a history as the messages of Messages.

The server joins neighbours of one role. They stay apart here, so that a request only ever grows.
"""

from toolchat.core import events as ev
from toolchat.core.history import Round, UserMessage
from toolchat.core.tools import Json
from toolchat.dialects.messages.blocks import is_call
from toolchat.dialects.messages.replay import Replay
from toolchat.dialects.messages.tools import write_instruction
from toolchat.dialects.writing.history_writer import HistoryWriter
from toolchat.dialects.writing.media import keep_sendable
from toolchat.dialects.writing.past_calls import CallPreparer, PastCall
from toolchat.dialects.writing.request import Request

INSTRUCTION_KEY = "instruction"
"""In a reply's opaque data, this key holds the words with which its request forced a call."""

_DOCUMENT_TYPES = ("application/pdf",)
# Blank text is refused.
_NO_TEXT = "[empty]"


def write_messages(request: Request) -> list[Json]:
    return _MessageWriter.write(request) + _instruct(write_instruction(request))


class _MessageWriter(HistoryWriter):
    def __init__(self, settings: Request) -> None:
        super().__init__(settings)
        self._preparer = CallPreparer(
            settings, trusts_own_ids=settings.keeps_ids, document_types=_DOCUMENT_TYPES
        )
        self._replay = Replay(settings)
        self._messages: list[Json] = []
        self._hosted_rounds: list[tuple[int, Round, list[PastCall]]] = []
        """How these are written depends on later entries. Each has its place in the messages."""

    def _add_message(self, message: UserMessage) -> None:
        self._replay.note(message)
        profile = self._settings.profile
        text, media = keep_sendable(message.text, message.media, profile, _DOCUMENT_TYPES)
        self._messages.append({"role": "user", "content": _write_content(text, media)})

    def _add_round(self, entry: Round) -> None:
        self._replay.note(entry)
        # The reply's signatures cover all that its request had, so the instruction stays.
        if self._settings.is_origin_of(entry.reply):
            self._messages += _instruct(entry.reply.opaque.get(INSTRUCTION_KEY))
        calls = self._preparer.prepare(entry)
        if self._replay.has_hosted_blocks(entry):
            self._hosted_rounds.append((len(self._messages), entry, calls))
        else:
            self._messages += _write_round(entry, self._replay.choose_blocks(entry), calls)

    def _list_items(self) -> list[Json]:
        messages = list(self._messages)
        for place, entry, calls in reversed(self._hosted_rounds):
            messages[place:place] = _write_round(entry, self._replay.choose_blocks(entry), calls)
        return messages


def _instruct(instruction: str | None) -> list[Json]:
    if not instruction:
        return []
    return [{"role": "user", "content": instruction}]


def _write_round(entry: Round, own_blocks: list[Json], calls: list[PastCall]) -> list[Json]:
    if own_blocks:
        blocks = _fill_in_calls(own_blocks, calls)
    else:
        blocks = _rebuild_blocks(entry.reply.text, calls)

    messages = []
    if blocks:
        messages.append({"role": "assistant", "content": blocks})
    if calls:
        messages.append({"role": "user", "content": _write_results(calls)})
    return messages


def _fill_in_calls(own_blocks: list[Json], calls: list[PastCall]) -> list[Json]:
    blocks = []
    remaining_calls = iter(calls)
    for block in own_blocks:
        if is_call(block):
            call = next(remaining_calls)
            blocks.append(block | _write_call(call, call.own_name))
        else:
            blocks.append(block)
    return blocks


def _rebuild_blocks(text: str, calls: list[PastCall]) -> list[Json]:
    blocks = [_write_call(call, call.sent_name) for call in calls]
    if text.strip():
        blocks.insert(0, {"type": "text", "text": text})
    return blocks


def _write_call(call: PastCall, name: str) -> Json:
    return {"type": "tool_use", "id": call.id, "name": name, "input": call.parsed_arguments}


def _write_results(calls: list[PastCall]) -> list[Json]:
    """An error may hold only text, so its media follow the last result."""
    blocks = [_write_result(call) for call in calls]
    for call in calls:
        if call.is_error and call.media:
            blocks.append({"type": "text", "text": f"Returned by {call.tool}:"})
            blocks += map(_write_media, call.media)
    return blocks


def _write_result(call: PastCall) -> Json:
    content = _write_content(call.result_text, [] if call.is_error else call.media)
    result: Json = {"type": "tool_result", "tool_use_id": call.id, "content": content}
    if call.is_error:
        result["is_error"] = True
    return result


def _write_content(text: str, media: list[ev.Media]) -> str | list[Json]:
    has_text = bool(text.strip())
    if not media:
        return text if has_text else _NO_TEXT
    blocks = [_write_media(each) for each in media]
    if has_text:
        blocks.insert(0, {"type": "text", "text": text})
    return blocks


def _write_media(media: ev.Media) -> Json:
    source = {"type": "base64", "media_type": media.media_type, "data": media.base64}
    if media.is_image:
        return {"type": "image", "source": source}
    document: Json = {"type": "document", "source": source}
    if media.name:
        document["title"] = media.name
    return document
