"""Decodes a Responses reply, streamed or whole. Its items are kept as they came, to go back."""

from dataclasses import replace

from toolchat.core import events as ev
from toolchat.core.tools import Json
from toolchat.dialects.decoding.decoder import Decoder
from toolchat.dialects.decoding.drafts import MODEL_REFUSED, ReplyDraft, arguments_text
from toolchat.dialects.decoding.endings import FinishReason
from toolchat.dialects.decoding.usage import read_usage
from toolchat.dialects.errors import StreamError, reported_error
from toolchat.dialects.limits import MAX_REPLY_CHARS
from toolchat.dialects.responses.items import is_call
from toolchat.dialects.responses.output import (
    CALL,
    MAX_ITEMS,
    Output,
    OutputItem,
    get_arguments,
    kind_of,
)
from toolchat.util.text import one_line, to_json

MAX_HOSTED_DETAILS_CHARS = 300
TEXT_CORRECTED = (
    "The server's text deltas were repeated, lost or out of order. The text has been corrected."
)
ARGUMENTS_CORRECTED = (
    "The server's argument deltas were repeated or out of order. "
    "They have been joined by their sequence numbers."
)

_FINAL_STEPS = ("completed", "done", "incomplete", "failed", "cancelled")
_UNFINISHED_STATUSES = ("queued", "in_progress")
_ARGUMENTS_SUBJECTS = ("function_call_arguments", "custom_tool_call_input")
_REASONING_SUBJECTS = ("reasoning_summary_text", "reasoning_text", "reasoning")
_BOOKKEEPING_FIELDS = ("id", "type", "status", "call_id", "execution")


class ResponsesDecoder(Decoder):
    api = "responses"

    def __init__(self, draft: ReplyDraft) -> None:
        super().__init__(draft)
        self._output = Output()
        self._has_refused = False
        self._corrections: list[str] = []

    def reply(self) -> ev.ReplyEnded:
        reply = super().reply()
        if reply.interrupted:
            return reply
        text = self._correct_text()
        problem = " ".join(filter(None, [reply.problem, *dict.fromkeys(self._corrections)]))
        return replace(reply, text=text, problem=problem)

    def _correct_text(self) -> str:
        """The finished messages go back to the model, so the user must read the same words."""
        messages = [item for item in self._output.list_in_order() if item.kind == "message"]
        texts = [item.final_words or item.deltas.join_by_number() for item in messages]
        # A draft of its own takes the reasoning tags out.
        draft = ReplyDraft(first_call=1)
        draft.add_text("\n\n".join(filter(None, texts))[:MAX_REPLY_CHARS])
        draft.flush()
        if _squeeze(draft.text) == _squeeze(self._draft.text):
            return self._draft.text
        self._corrections.append(TEXT_CORRECTED)
        return draft.text

    def _read_event(self, event: Json) -> None:
        # A type is a subject and a step, as in `response.output_text.delta`.
        event_type = str(event.get("type", "")).removeprefix("response.")
        subject, _, step = event_type.rpartition(".")
        if step == "error" or event.get("error"):
            raise reported_error(event)

        is_whole_response = "output" in event or event.get("object") == "response"
        match event if is_whole_response else event.get("response"):
            case {"id": str(reply_id)} if reply_id:
                self.reply_id = reply_id
        if event_type in ("", "response") and is_whole_response:
            self._read_response(event, event.get("status") or "completed")
        elif not subject and step in _FINAL_STEPS:
            self._read_response(event.get("response") or {}, step)
        elif subject == "output_item":
            self._read_item_event(event, is_done=step == "done")
        elif subject in _ARGUMENTS_SUBJECTS:
            self._read_arguments(event, step)
        elif step == "delta":
            self._read_delta(event, subject)
        elif subject == "reasoning_summary_part" and step == "done":
            self._draft.add_reasoning("\n\n")

    def _read_item_event(self, event: Json, *, is_done: bool) -> None:
        if not event.get("item"):
            return
        item = self._output.record(event["item"], event.get("output_index"), is_done=is_done)
        if item is not None:
            self._read_item(item)

    def _read_delta(self, event: Json, subject: str) -> None:
        if subject == "refusal":
            self._has_refused = True
        if subject in ("output_text", "refusal"):
            item = self._output.find_or_add(event, "message")
            self._show_words(item, event["delta"])
            item.deltas.add(event.get("sequence_number"), event["delta"])
        elif subject in _REASONING_SUBJECTS:
            self._show_words(self._output.find_or_add(event, "reasoning"), event["delta"])

    def _show_words(self, item: OutputItem, text: str) -> None:
        if item.is_shown_whole:
            return
        if item.kind == "reasoning":
            self._draft.add_reasoning(text)
        elif not item.has_shown_words and self._draft.has_text:
            # A further message begins a paragraph.
            self._draft.add_text("\n\n" + text)
        else:
            self._draft.add_text(text)
        item.has_shown_words = True

    def _read_arguments(self, event: Json, step: str) -> None:
        whole = event.get("arguments") or event.get("input") or ""
        if step != "delta" and self._output.has_just_finished_call(whole):
            return
        item = self._output.find_or_add(event, CALL)
        if item.call is None:
            item.call = self._draft.open_call(event.get("name") or "")
        if step == "delta":
            self._draft.add_arguments(item.call, event.get("delta"))
            item.deltas.add(event.get("sequence_number"), arguments_text(event.get("delta") or ""))
        else:
            item.restatements.append(whole)

    def _read_item(self, item: OutputItem) -> None:
        if is_call(item.data):
            self._read_call(item)
        elif not item.is_done:
            return
        elif item.type in ("message", "reasoning"):
            self._read_words(item)
        else:
            self._draft.hosted.append((str(item.type), _describe_hosted_tool(item.data)))

    def _read_words(self, item: OutputItem) -> None:
        """Read a finished message or reasoning item, in case its words did not come as deltas."""
        parts = [*(item.data.get("summary") or ()), *(item.data.get("content") or ())]
        if any(part.get("type") == "refusal" for part in parts):
            self._has_refused = True
        text = "".join(part.get("text") or part.get("refusal") or "" for part in parts)
        item.final_words = text
        if text and not item.has_shown_words:
            self._show_words(item, text)
            item.is_shown_whole = True

    def _read_call(self, item: OutputItem) -> None:
        data = item.data
        name = data.get("name") or ""
        namespace = str(data.get("namespace") or "")
        if item.call is None:
            item.call = self._draft.open_call(name, namespace)
        call = item.call

        has_new_namespace = namespace not in ("", call.namespace)
        if name and (name != call.name or has_new_namespace):
            call.namespace = namespace
            self._draft.name_call(call, name)
        call.id = str(data.get("call_id") or call.id)
        call.style = "custom" if item.type == "custom_tool_call" else "json"
        call.cut = data.get("status") == "incomplete"

        arguments = get_arguments(data)
        if not arguments:
            return
        text = arguments_text(arguments)
        if item.is_done:
            item.restatements.insert(0, text)
        if not call.fragments:
            self._draft.add_arguments(call, text)

    def _read_response(self, response: Json, status: str) -> None:
        usage = response.get("usage")
        if usage:
            self._draft.usage = read_usage(usage, "input_tokens", "output_tokens")
        statuses = (status, response.get("status"))
        if "failed" in statuses:
            raise reported_error(response.get("error") or "failed")

        self._read_final_output(response.get("output") or [])
        self.finished = True
        self._read_ending(response, status)

    def _read_ending(self, response: Json, status: str) -> None:
        details = response.get("incomplete_details") or {}
        reason = FinishReason.read(details.get("reason"))
        has_fault = reason is not None and reason.judge()[0] != "complete"
        if has_fault or "incomplete" in (status, response.get("status")):
            self._end_incomplete(reason or FinishReason("no reason given"))
            return
        if status in _UNFINISHED_STATUSES:
            raise StreamError(f"The server answered before the reply was ready ({status}).")

        # The event's type is the later word, if the response's own status was left behind.
        stated = FinishReason.read(response.get("status"))
        if stated is None or stated.word in _UNFINISHED_STATUSES:
            stated = FinishReason("completed" if status == "done" else status)
        ending, problem = stated.judge()
        if ending == "complete" and self._has_refused:
            self._draft.end("refused", MODEL_REFUSED)
        else:
            self._draft.end(ending, problem)

    def _end_incomplete(self, reason: FinishReason) -> None:
        ending, _ = reason.judge()
        if ending != "refused":
            ending = "cut"
        self._draft.end(ending, f"The server left the reply incomplete ({reason.word}).")

    def _read_final_output(self, final_output: list[Json]) -> None:
        """Fill gaps from the closing list of items."""
        # One item more is enough to meet the limit.
        final_output = final_output[: MAX_ITEMS + 1]
        pairs = zip(final_output, self._output.pair(final_output), strict=True)
        for position, (data, streamed) in enumerate(pairs):
            item = streamed or self._output.add(kind_of(data))
            if item.index is None:
                item.index = position
            if not item.is_done:
                item.data = data
                item.is_done = True
                self._read_item(item)
            elif item.has_call_id_of(data) and item.call is not None:
                item.restatements.append(get_arguments(data) or "")

    def _finish_calls(self) -> list[ev.Call]:
        mixed_up = self._output.find_mixed_up_calls()
        for item in self._output.items:
            if item.call is None:
                continue
            item.call.restated = _choose_restatement(item.restatements)
            if item in mixed_up and item.call.restated is None:
                # Only the finished item can say that the call has no arguments.
                item.call.restated = ""
                item.call.cut = item.call.cut or not item.is_done
            if item.call.restated is None:
                item.call.restated = self._correct_arguments(item)
        self._drop_stray_arguments()
        self._draft.calls = [item.call for item in self._output.list_in_order() if item.call]
        return super()._finish_calls()

    def _correct_arguments(self, item: OutputItem) -> str | None:
        arguments = item.deltas.join_by_number()
        if arguments == item.deltas.join_as_they_came():
            return None
        self._corrections.append(ARGUMENTS_CORRECTED)
        return arguments

    def _drop_stray_arguments(self) -> None:
        """Deltas that no item claimed are no call, if a real call has those very arguments."""
        calls = [(item, item.call) for item in self._output.items if item.call is not None]
        claimed = {_squeeze(call.arguments) for item, call in calls if item.data}
        for item, call in calls:
            if not item.data and _squeeze(call.arguments) in claimed:
                self._output.items.remove(item)

    def _collect_opaque(self) -> Json:
        items = self._output.list_in_order()
        if not all(item.is_done for item in items):
            return {}
        return {"items": [item.data for item in items]}


def _squeeze(text: str) -> str:
    return "".join(text.split())


def _choose_restatement(restatements: list[object]) -> str | None:
    """Pass over placeholders, which some servers send although the deltas held the arguments."""
    for text in restatements:
        if isinstance(text, str) and text not in ("", "{}"):
            return text
    return None


def _describe_hosted_tool(item: Json) -> str:
    if item.get("type") == "tool_search_output":
        return f"loaded {', '.join(_list_found_tools(item)) or 'nothing'}"
    details = {key: value for key, value in item.items() if key not in _BOOKKEEPING_FIELDS}
    return one_line(to_json(details), MAX_HOSTED_DETAILS_CHARS)


def _list_found_tools(search_output: Json) -> list[str]:
    tools: list[Json] = []
    for found in search_output.get("tools") or ():
        # A namespace has tools of its own.
        tools += found.get("tools") or [found]
    return [str(tool.get("name")) for tool in tools]
