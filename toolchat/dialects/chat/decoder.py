"""Decodes a Chat Completions reply, streamed or whole."""

from typing import Any

from toolchat.core import events as ev
from toolchat.core.tools import Json
from toolchat.dialects.chat.calls import CallAssembler
from toolchat.dialects.chat.reasoning import ReasoningReader
from toolchat.dialects.decoding.decoder import Decoder
from toolchat.dialects.decoding.drafts import MODEL_REFUSED, ReplyDraft
from toolchat.dialects.decoding.endings import CALLS_MISSING, FinishReason
from toolchat.dialects.decoding.usage import read_usage
from toolchat.dialects.errors import StreamError, reported_error

# Of several reasons, the gravest holds.
_GRAVITY: dict[ev.Ending | None, int] = {
    None: 0,
    "complete": 1,
    "unconfirmed": 2,
    "refused": 3,
    "cut": 4,
    "failed": 5,
}


class ChatDecoder(Decoder):
    api = "chat"

    def __init__(self, draft: ReplyDraft) -> None:
        super().__init__(draft)
        self._assembler = CallAssembler(draft)
        self._reasoning = ReasoningReader(draft)
        self._has_refused = False
        self._has_promised_calls = False
        self._extra_content: object = None

    def _read_event(self, event: Json) -> None:
        choices = event.get("choices")
        choice = choices[0] if choices else {}
        if event.get("usage") or "x_groq" in event or "usage" in choice:
            self._read_usage(event, choice)
        if event.get("error") or choice.get("error") or event.get("object") == "error":
            raise reported_error(choice.get("error") or event)

        reason = FinishReason.read(choice.get("finish_reason"))
        if "message" in choice and self._is_whole_reply(choice):
            self._read_delta(_message_as_delta(self._drop_restated(choice["message"])))
            reason = reason or FinishReason("stop")
        elif choice.get("delta"):
            self._read_delta(choice["delta"])

        if reason is not None:
            self._read_ending(reason, FinishReason.read(choice.get("native_finish_reason")))

    def _read_usage(self, event: Json, choice: Json) -> None:
        # Groq and Moonshot have places of their own for it.
        for holder in (event, event.get("x_groq"), choice):
            if isinstance(holder, dict) and holder.get("usage"):
                usage = read_usage(holder["usage"], "prompt_tokens", "completion_tokens")
                if usage.total or self._draft.usage is None:
                    self._draft.usage = usage
                return

    def _is_whole_reply(self, choice: Json) -> bool:
        """A server that does not stream sends a message. One that does may restate it last."""
        if not isinstance(choice["message"], dict) or self._draft.has_text or self._draft.calls:
            return False
        delta = choice.get("delta")
        return delta is None or (bool(choice.get("finish_reason")) and not _adds_to_reply(delta))

    def _drop_restated(self, message: Json) -> Json:
        if not self._draft.reasoning:
            return message
        return {name: value for name, value in message.items() if not name.startswith("reasoning")}

    def _read_ending(self, reason: FinishReason, native_reason: FinishReason | None) -> None:
        """A router gives the provider's own reason too, which may be graver or say more."""
        ending, problem = reason.judge()
        if native_reason is not None:
            native_ending, native_problem = native_reason.judge()
            if _GRAVITY[native_ending] >= _GRAVITY[ending]:
                ending = native_ending
                problem = native_problem
            elif native_ending != "complete" and ending == "failed":
                problem = f"The server ended the reply with an error ({native_reason.word})."
        if ending == "failed":
            raise StreamError(problem)

        if ending == "complete" and self._has_refused:
            ending = "refused"
            problem = MODEL_REFUSED
        if reason.promises_calls:
            self._has_promised_calls = True
        if _GRAVITY[ending] > _GRAVITY[self._draft.ending]:
            self._draft.end(ending, problem)

    def _read_delta(self, delta: Json) -> None:
        # An unknown reason was no ending, if the reply goes on after it.
        if self._draft.ending == "unconfirmed" and _adds_to_reply(delta):
            self._draft.ending = None
            self._draft.problem = ""

        content = delta.get("content")
        if content and len(delta) == 1 and isinstance(content, str):  # As most deltas are.
            self._draft.add_text(content)
            return

        self._reasoning.read(delta)
        if content:
            self._read_content(content, is_reasoning=False)
        if delta.get("refusal"):
            self._has_refused = True
            self._draft.add_text(delta["refusal"])
        if delta.get("extra_content"):
            self._extra_content = delta["extra_content"]
        for fragment in _list_call_fragments(delta):
            self._assembler.add(fragment)

    def _read_content(self, content: Any, *, is_reasoning: bool) -> None:
        """Read a string, or a list of parts, each of which holds a string or a list in turn."""
        if not isinstance(content, str):
            for part in content:
                inner = part.get("thinking") or part.get("text") or ""
                self._read_content(inner, is_reasoning=is_reasoning or "thinking" in part)
        elif is_reasoning:
            self._draft.add_reasoning(content)
        else:
            self._draft.add_text(content)

    def _finish_calls(self) -> list[ev.Call]:
        calls = super()._finish_calls()
        if self._has_promised_calls and not calls and self._draft.ending == "complete":
            self._draft.end("complete", CALLS_MISSING)
        return calls

    def _collect_opaque(self) -> Json:
        opaque: Json = {}
        if self._extra_content:
            opaque["extra_content"] = self._extra_content
        return opaque | self._reasoning.collect()


def _adds_to_reply(delta: Json) -> bool:
    return bool(delta.get("content") or _list_call_fragments(delta))


def _list_call_fragments(delta: Json) -> list[Json]:
    """Before `tool_calls`, the API had a single `function_call`. Some servers send both."""
    if delta.get("tool_calls"):
        return list(delta["tool_calls"])
    if delta.get("function_call"):
        return [{"function": delta["function_call"]}]
    return []


def _message_as_delta(message: Json) -> Json:
    """Give each call of a whole message the index that it would have had in a stream."""
    calls = message.get("tool_calls") or []
    indexed_calls = [call | {"index": index} for index, call in enumerate(calls)]
    return message | {"tool_calls": indexed_calls}
