"""Writes a history as the messages of Chat Completions."""

from toolchat.core import events as ev
from toolchat.core.history import Round, UserMessage
from toolchat.core.tools import Json
from toolchat.dialects.writing.history_writer import HistoryWriter
from toolchat.dialects.writing.media import data_url, keep_sendable
from toolchat.dialects.writing.past_calls import CallPreparer, PastCall
from toolchat.dialects.writing.request import Request


class MessageWriter(HistoryWriter):
    """Writes the messages after the prompt. A subclass may write replies and results otherwise."""

    def __init__(self, settings: Request) -> None:
        super().__init__(settings)
        self._preparer = CallPreparer(settings)
        self._messages: list[Json] = []

    def _list_items(self) -> list[Json]:
        return list(self._messages)

    def _write_reply(self, reply: ev.ReplyEnded, calls: list[PastCall]) -> Json:
        """Return the fields of the assistant's message, which must hold its text and every call."""
        fields: Json = {"content": self._write_content(reply.text)}
        if calls:
            with_opaque = self._settings.is_origin_of(reply)
            written = [_write_call(call, with_opaque=with_opaque) for call in calls]
            # Gemini signs only the first call of a reply.
            stand_in = self._settings.profile.stand_in_signature
            if stand_in and not any("extra_content" in call for call in written):
                written[0]["extra_content"] = {"google": {"thought_signature": stand_in}}
            fields["tool_calls"] = written
        return fields

    def _add_results(self, calls: list[PastCall]) -> None:
        """Add messages that must hold the text of each call's result, in the calls' order."""
        for call in calls:
            message = {"role": "tool", "tool_call_id": call.id, "content": call.result_text}
            self._messages.append(message)

    def _add_message(self, message: UserMessage) -> None:
        text, media = keep_sendable(message.text, message.media, self._settings.profile)
        if media:
            self._add_user([{"type": "text", "text": text}, *map(_write_media, media)])
        else:
            self._add_user(text)

    def _add_round(self, entry: Round) -> None:
        reply = entry.reply
        calls = self._preparer.prepare(entry)
        if not reply.text.strip() and not calls:  # Another API has paused before any words.
            return
        fields = self._write_reply(reply, calls)
        if self._settings.is_origin_of(reply):
            fields |= self._choose_opaque(reply)
        self._add_assistant(fields)
        if not calls:
            return
        self._add_results(calls)

        # A tool's message holds only text, so its media follow in a message from the user.
        attachments = _write_attachments(calls)
        if attachments:
            self._add_user(attachments)

    def _choose_opaque(self, reply: ev.ReplyEnded) -> Json:
        if self._settings.profile.resend_reasoning:
            return reply.opaque
        return {key: data for key, data in reply.opaque.items() if not key.startswith("reasoning")}

    def _add_assistant(self, fields: Json) -> None:
        message = {"role": "assistant", **fields}
        if self._settings.profile.reasoning_on_every_message:
            # Some servers refuse empty reasoning.
            message.setdefault("reasoning_content", " ")
        self._messages.append(message)

    def _add_user(self, content: str | list[Json]) -> None:
        # Mistral refuses a user's message straight after a tool's.
        if self._messages and self._messages[-1]["role"] == "tool":
            self._add_assistant({"content": "(I have the results.)"})
        self._messages.append({"role": "user", "content": content})

    def _write_content(self, text: str) -> str | None:
        if text.strip():
            return text
        return None if self._settings.profile.null_content else ""


def _write_call(call: PastCall, *, with_opaque: bool) -> Json:
    name = call.sent_name
    written: Json = {"id": call.id}
    if call.is_custom:
        written["type"] = "custom"
        written["custom"] = {"name": name, "input": call.original.arguments}
    else:
        written["type"] = "function"
        written["function"] = {"name": name, "arguments": call.json_arguments}
    if with_opaque:
        written |= call.original.opaque
    return written


def _write_attachments(calls: list[PastCall]) -> list[Json]:
    parts: list[Json] = []
    for call in calls:
        for media in call.media:
            parts.append({"type": "text", "text": f"Returned by {call.tool}:"})
            parts.append(_write_media(media))
    return parts


def _write_media(media: ev.Media) -> Json:
    if media.is_image:
        return {"type": "image_url", "image_url": {"url": data_url(media)}}
    return {"type": "file", "file": {"filename": media.name, "file_data": data_url(media)}}
