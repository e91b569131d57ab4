"""Decodes a Messages stream. Content blocks are kept as they came, to be passed back."""

from dataclasses import replace

from toolchat.core import events as ev
from toolchat.core.tools import Json
from toolchat.dialects.decoding.decoder import Decoder
from toolchat.dialects.decoding.drafts import ReplyDraft
from toolchat.dialects.decoding.endings import CALLS_MISSING, FinishReason
from toolchat.dialects.errors import StreamError, reported_error
from toolchat.dialects.messages.blocks import (
    BlockDraft,
    is_call,
    is_hosted_call,
    is_hosted_result,
    list_found_tools,
)
from toolchat.dialects.messages.usage import UsageCounts
from toolchat.util.text import one_line, repair_surrogates, to_json

MAX_DETAILS_CHARS = 300

# These stop reasons mean more in this API than in the others.
_OWN_ENDINGS: dict[str, tuple[ev.Ending, str]] = {
    "pause_turn": ("complete", ""),
    "max_tokens": ("cut", "The reply was cut off at max_tokens. Raise it with --set max_tokens=N."),
    "schema_enforcement_failed": (
        "cut",
        "The server could not hold the reply to a strict schema. Try again with --no-strict.",
    ),
}


class MessagesDecoder(Decoder):
    api = "messages"

    def __init__(self, draft: ReplyDraft) -> None:
        super().__init__(draft)
        self._blocks: list[BlockDraft] = []
        self._blocks_by_index: dict[object, BlockDraft] = {}
        self._usage = UsageCounts()
        self._is_paused = False

    def reply(self) -> ev.ReplyEnded:
        reply = super().reply()
        return replace(reply, paused=self._is_paused and not reply.interrupted)

    def _read_event(self, event: Json) -> None:
        if event.get("type") == "error" or event.get("error"):
            raise reported_error(event)

        index = event.get("index")
        match event.get("type"):
            case "message_start":
                self._read_message(event["message"])
            case "content_block_start":
                self._open_block(event["content_block"], index)
            case "content_block_delta":
                self._read_delta(event["delta"], index)
            case "content_block_stop" if index in self._blocks_by_index:
                self._close_block(self._blocks_by_index[index])
            case "message_delta":
                self._read_usage(event.get("usage"))
                self._read_stop(event.get("delta") or {})
            case "message_stop":
                self.finished = True
            case "message" | None if "content" in event:
                # The server does not stream, so this is the whole reply.
                self._read_message(event)
                self._read_stop(event)
                self.finished = True

    def _read_message(self, message: Json) -> None:
        self._read_usage(message.get("usage"))
        for index, data in enumerate(message.get("content") or ()):
            self._close_block(self._open_block(data, index))

    def _read_usage(self, usage: Json | None) -> None:
        if usage:
            self._draft.usage = self._usage.update(usage)

    def _open_block(self, data: Json, index: object) -> BlockDraft:
        block = BlockDraft(dict(data))
        if is_call(data):
            block.call = self._draft.open_call(data.get("name") or "")
            block.call.id = str(data.get("id") or "")
        elif block.type == "thinking":
            if any(earlier.type == "thinking" for earlier in reversed(self._blocks)):
                self._draft.add_reasoning("\n\n")
            self._add_words(block, data.get("thinking"))
        elif block.type == "text":
            # Citations split one paragraph into blocks, so only another kind of block ends it.
            if self._draft.has_text and self._blocks[-1].type != "text":
                self._draft.add_text("\n\n")
            self._add_words(block, data.get("text"))

        self._blocks.append(block)
        self._blocks_by_index[index] = block
        return block

    def _read_delta(self, delta: Json, index: object) -> None:
        match delta.get("type"):
            case "text_delta":
                self._add_words(self._find_or_open("text", index), delta["text"])
            case "thinking_delta":
                self._add_words(self._find_or_open("thinking", index), delta["thinking"])
            case "signature_delta":
                self._find_or_open("thinking", index).data["signature"] = delta["signature"]
            case "citations_delta":
                data = self._find_or_open("text", index).data
                data["citations"] = data.get("citations") or []
                data["citations"].append(delta["citation"])
            case "input_json_delta":
                self._add_input(self._blocks_by_index[index], delta.get("partial_json") or "")

    def _find_or_open(self, block_type: str, index: object) -> BlockDraft:
        """Some gateways send words for a block that they have not opened."""
        block = self._blocks_by_index.get(index)
        if block is None or block.type != block_type:
            return self._open_block({"type": block_type}, index)
        return block

    def _add_words(self, block: BlockDraft, words: str | None) -> None:
        if not words:
            return
        if block.type == "text":
            self._draft.add_text(words)
        else:
            self._draft.add_reasoning(words)
        block.pieces.append(words)

    def _add_input(self, block: BlockDraft, fragment: str) -> None:
        if block.call is not None:
            self._draft.add_arguments(block.call, fragment)
        elif isinstance(fragment, str):
            block.pieces.append(fragment)

    def _close_block(self, block: BlockDraft) -> None:
        if block.is_closed:
            return
        block.is_closed = True
        if block.call is not None and not block.call.fragments:
            # The input that a block opens with is only a placeholder, unless nothing follows it.
            self._draft.add_arguments(block.call, block.data.get("input") or None)
        elif is_hosted_call(block.data) or is_hosted_result(block.data):
            self._draft.hosted.append(_describe_hosted(block.finish()))

    def _read_stop(self, fields: Json) -> None:
        reason = FinishReason.read(fields.get("stop_reason"))
        if reason is None:
            return
        self._is_paused = reason.word == "pause_turn"
        ending, problem = _OWN_ENDINGS.get(reason.word) or reason.judge()

        if ending == "complete":
            for block in self._blocks:
                self._close_block(block)
            if reason.promises_calls and not self._draft.calls:
                problem = CALLS_MISSING
        elif ending == "refused":
            problem = _explain_refusal(fields.get("stop_details") or {}) or problem
            # The reply was stopped for what it holds, so none of its calls may run.
            if self._draft.calls:
                ending = "failed"

        if ending == "failed":
            raise StreamError(problem)
        self._draft.end(ending, problem)

    def _finish_calls(self) -> list[ev.Call]:
        for block in self._blocks:
            if block.call is None:
                continue
            # The input of a call that was cut can look whole, since the server closes the object.
            was_cut = self._draft.ending == "cut" and block is self._blocks[-1]
            block.call.cut = was_cut or not block.is_closed
            if not block.call.cut and not block.call.fragments:
                block.call.restated = "{}"
        return super()._finish_calls()

    def _collect_opaque(self) -> Json:
        # Half a block is refused, but for text. A call goes back in any case, with its error.
        blocks = [
            block.finish()
            for block in self._blocks
            if block.is_closed or block.type in ("text", "tool_use")
        ]
        return {"blocks": blocks}


def _explain_refusal(details: Json) -> str | None:
    explanation = details.get("explanation") or details.get("category")
    if not explanation:
        return None
    words = one_line(repair_surrogates(str(explanation)), MAX_DETAILS_CHARS)
    return f"The model refused ({words})."


def _describe_hosted(block: Json) -> tuple[str, str]:
    """Return the name and the details that the user is shown."""
    name = str(block.get("name") or block["type"])
    found_tools = list_found_tools(block)
    if found_tools:
        details = f"loaded {', '.join(found_tools)}"
    else:
        details = to_json(block.get("input" if is_hosted_call(block) else "content"))
    return repair_surrogates(name), one_line(repair_surrogates(details), MAX_DETAILS_CHARS)
