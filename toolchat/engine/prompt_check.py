"""Checks that the model has read the whole prompt. Some servers drop parts of it in silence."""

from collections.abc import Sequence

from toolchat.core import events as ev
from toolchat.core.entries import count_words, estimate_entries
from toolchat.core.errors import ToolchatError
from toolchat.core.history import Entry, UserMessage
from toolchat.core.tools import ToolSpec
from toolchat.dialects import MARKERS
from toolchat.dialects.writing.request import Request
from toolchat.providers.connection import Connection
from toolchat.providers.status_pages import STATUS_PAGES, ServerStatus, read_status
from toolchat.sessions.log import SessionLog

__all__ = [
    "CUT_BY_OLLAMA",
    "MIN_MISSING_TOKENS",
    "OLLAMA_REMEDY",
    "USE_MARKERS_COMMAND",
    "PromptCheck",
    "list_tool_texts",
]

USE_MARKERS_COMMAND = f"/api {MARKERS.name}"
CUT_BY_OLLAMA = "Ollama cut a prompt"
OLLAMA_REMEDY = (
    "Start Ollama with a larger OLLAMA_CONTEXT_LENGTH, or set num_ctx in the model's Modelfile."
)

# Our estimate is rarely this much too high, so a count below this share of it is suspect.
_SUSPECT_SHARE = 0.8
# Our estimate of digits or code can be too low by this factor.
_MAX_UNDERESTIMATE = 2
# A count that falls short by less than this is not worth a warning.
MIN_MISSING_TOKENS = 30


class PromptCheck:
    """The server's own word can fail a turn. A count of tokens alone only warns."""

    def __init__(self, session: SessionLog, connection: Connection) -> None:
        self._session = session
        self._connection = connection
        self._findings = session.findings[connection.origin]
        self._status: ServerStatus | None = None
        self._has_asked = False
        self._request = Request(profile=connection.profile)
        self._estimated_tokens = 0.0

    async def ask_before_turn(self) -> None:
        """Ask once in a turn, since the user may have restarted the server since the last."""
        if not self._has_asked:
            self._has_asked = True
            await self._ask_server()

    async def ask_after_reply(self) -> None:
        """Ollama loads a model, and settles the size of its context, only to answer a request."""
        if self._status is not None and self._status.cuts_prompts:
            await self._ask_server()
        # Until it replied, a server that gave no page may only have been down.
        if self._findings.status_pages is None:
            self._findings.status_pages = ()

    async def _ask_server(self) -> None:
        profile = self._connection.server.profile
        pages = self._findings.status_pages
        if pages is None:
            # Only a hosted provider has prices, and none has these pages.
            pages = () if profile.prices else STATUS_PAGES
        if not pages:
            return

        self._status = await read_status(await self._connection.transport(), profile.model, pages)
        if self._status is None:
            return
        self._findings.status_pages = (self._status.page,)
        size = self._status.context_tokens
        if size is not None:
            smaller = min(size, profile.context_window or size)
            self._connection.add_workaround({"context_window": smaller})

    def begin(self, request: Request, estimated_tokens: float) -> None:
        """Note the next request, or raise ToolchatError if the model would not see its tools."""
        self._request = request
        self._estimated_tokens = estimated_tokens
        if self._status is None or not self._status.drops_tools:
            return
        wants_calls = bool(request.tools) and request.controls.choice.mode != "none"
        if not wants_calls or not self._connection.dialect.has_native_tools:
            return
        advice = "Text markers work with any chat template."
        self._session.emit(ev.Notice(advice, offer=USE_MARKERS_COMMAND))
        raise ToolchatError(
            "llama.cpp says that this model's chat template has no tools, so the model would never "
            "see them. Use --api text, or start llama-server with --jinja and a "
            "--chat-template-file that has tools. To chat without tools, use --tool-choice none."
        )

    def find_cut(self, usage: ev.Usage | None) -> str | None:
        """If the server has cut the prompt to fit its context, say so."""
        if self._status is None or not self._status.cuts_prompts:
            return None
        size = self._status.context_tokens
        if size is None:
            return None

        if not self._was_cut_to(size, usage):
            return None
        return (
            f"{CUT_BY_OLLAMA} of about {max(self._estimated_tokens, size):,.0f} tokens to fit "
            f"its context of {size:,}, so the reply was set aside."
        )

    def _was_cut_to(self, size: int, usage: ev.Usage | None) -> bool:
        """Ollama first drops whole messages, the oldest first, and then cuts what is left."""
        estimated = self._estimated_tokens
        if usage is None or usage.input == 0:
            return estimated > size
        if usage.input >= size:
            return True
        if self._is_too_low(usage.input):
            return estimated * _MAX_UNDERESTIMATE > size

        # Our estimate of schemas or padding can be far too high, and then nothing is missing.
        is_suspect = estimated > size and usage.input < estimated * _SUSPECT_SHARE
        most_lost = _estimate_droppable(self._request.entries) * _MAX_UNDERESTIMATE
        return is_suspect and usage.input + most_lost > size

    def compare_counts(self, usage: ev.Usage) -> None:
        """Warn once if the server has counted fewer tokens than the prompt has words."""
        if self._findings.has_warned_of_count or not self._is_too_low(usage.input):
            return
        self._findings.has_warned_of_count = True
        text = (
            f"The server counted {usage.input:,} tokens in a prompt of about "
            f"{self._estimated_tokens:,.0f}, so the model may not have seen all of it. Check the "
            "size of the server's context, and that its chat template has tools."
        )
        self._session.emit(ev.Notice(text, "warning"))

    def _is_too_low(self, counted_tokens: int) -> bool:
        is_suspect = 0 < counted_tokens < self._estimated_tokens * _SUSPECT_SHARE
        return (
            is_suspect
            and _count_request_words(self._request) - counted_tokens >= MIN_MISSING_TOKENS
        )


def _estimate_droppable(entries: Sequence[Entry]) -> float:
    """The last message is always kept. A round is several messages."""
    if entries and isinstance(entries[-1], UserMessage):
        entries = entries[:-1]
    return estimate_entries(entries)


def _count_request_words(request: Request) -> int:
    """Whatever the tokenizer and the template, a word takes a token or more."""
    texts = [request.system]
    # Many servers rightly leave the tools out when none may be called.
    if request.controls.choice.mode != "none":
        for spec in request.tools:
            if spec.name not in request.deferred:
                texts += list_tool_texts(spec)
    return count_words(texts) + sum(entry.word_count for entry in request.entries)


def list_tool_texts(spec: ToolSpec) -> list[str]:
    """Templates differ in how much of a schema they keep, but all keep its top level."""
    texts = [spec.name, spec.full_description]
    properties = spec.parameters.get("properties")
    for name, schema in properties.items() if isinstance(properties, dict) else ():
        texts.append(name)
        if isinstance(schema, dict):
            texts.append(f"{schema.get('type', '')} {schema.get('description', '')}")
    return texts
