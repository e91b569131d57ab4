"""What the reasons that servers give for a reply's end mean."""

from dataclasses import dataclass

from toolchat.core import events as ev
from toolchat.util.text import one_line, repair_surrogates

MAX_REASON_CHARS = 100
CALLS_MISSING = "The server said that the reply ended in a tool call, but sent none."

# Some servers put one of these in every chunk but the last.
_NO_REASON = frozenset({"", "null", "none"})
_CALLS = frozenset({"tool_calls", "tool_call", "tool_use", "function_call"})
_STOPS = frozenset(
    {
        "stop",
        "stop_sequence",
        "end",
        "end_turn",
        "eos",
        "eos_token",
        "complete",
        "completed",
        "finished",
        "normal",
    }
)
_TOKEN_LIMITS = frozenset({"length", "max_tokens", "max_output_tokens", "model_length"})
_FILTERS = frozenset(
    {
        "content_filter",
        "content_filtered",
        "guardrail_intervened",
        "error_toxic",
        "sensitive",
        "safety",
        "recitation",
        "blocklist",
        "prohibited_content",
        "spii",
        "language",
        "model_armor",
    }
)
_CUTS = {
    "model_context_window_exceeded": "The reply was cut off at the end of the model's context",
    "pause_turn": "The server paused the reply before its end",
    "continuation": "The server paused the reply before its end",
    "repetition": "The server stopped a reply that was repeating itself",
}
_FAILURES = {
    "malformed_function_call": "The model wrote a call that the server could not read",
    "malformed_tool_use": "The model wrote a call that the server could not read",
    "malformed_response": "The model wrote a reply that the server could not read",
    "malformed_model_output": "The model wrote a reply that the server could not read",
    "unexpected_tool_call": "The model made a call that the server did not allow",
    "too_many_tool_calls": "The model made more calls than the server allows",
    "missing_thought_signature": "The server wants a signature that the request lacks",
    "insufficient_system_resource": "The server ran short of resources",
    "network_error": "The server lost its connection to the model",
    "timeout": "The server gave up waiting for the model",
    "abort": "The server broke the reply off",
    "aborted": "The server broke the reply off",
    "cancelled": "The server broke the reply off",
    "failed": "The server broke the reply off",
}


@dataclass(frozen=True)
class FinishReason:
    """A server's word for why a reply ended."""

    word: str

    @classmethod
    def read(cls, value: object) -> "FinishReason | None":
        if not value or str(value).strip().lower() in _NO_REASON:
            return None
        return cls(repair_surrogates(one_line(str(value), MAX_REASON_CHARS)))

    @property
    def promises_calls(self) -> bool:
        return self.name in _CALLS

    @property
    def is_token_limit(self) -> bool:
        return self.name in _TOKEN_LIMITS

    def judge(self) -> tuple[ev.Ending, str]:
        """Return the reply's ending and its problem. An unknown reason leaves it unconfirmed."""
        name = self.name
        if name in _STOPS or name in _CALLS:
            return "complete", ""
        if self.is_token_limit:
            return "cut", "The reply was cut off at the model's token limit."
        if name in _CUTS:
            return "cut", f"{_CUTS[name]} ({self.word})."
        if name in _FILTERS:
            return "refused", f"The provider's content filter stopped the reply ({self.word})."
        if name == "refusal":
            return "refused", f"The model refused ({self.word})."
        if name in _FAILURES:
            return "failed", f"{_FAILURES[name]} ({self.word})."
        if name == "error":
            return "failed", "The server ended the reply with an error that it did not name."
        return "unconfirmed", (
            f"The server ended the reply for a reason that toolchat does not know ({self.word}), "
            "so it may be cut."
        )

    @property
    def name(self) -> str:
        """This is the word in lower case, less any kind that leads it."""
        # Gemini writes a kind first, as in `function_call_filter: MALFORMED_FUNCTION_CALL`.
        kind, _, detail = self.word.lower().partition(":")
        detail = detail.strip()
        if detail in _FAILURES or detail in _FILTERS:
            return detail
        if kind in _FILTERS:
            return kind
        return self.word.lower()
