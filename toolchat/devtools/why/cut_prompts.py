"""Finds a prompt that the model did not see whole, by the server's own counts of tokens.

Whatever the tokenizer and the template, a word takes a token or more. So a count below the number
of words proves a loss, provided that the count is a real one.
"""

import re
from dataclasses import dataclass

from toolchat.core import events as ev
from toolchat.core.diagnosis import Diagnosis, write_pointer
from toolchat.core.entries import count_words
from toolchat.devtools.why.exchange import RecordedExchange
from toolchat.dialects.foreign.parsed import Part, Reply
from toolchat.dialects.reply_rules.faults import blame_server
from toolchat.engine.prompt_check import (
    CUT_BY_OLLAMA,
    MIN_MISSING_TOKENS,
    OLLAMA_REMEDY,
    list_tool_texts,
)
from toolchat.util.text import estimate_tokens, to_json

# A smaller count is made up: no template takes fewer tokens, and no context is smaller.
_MIN_PROMPT_TOKENS = 12
_MIN_CONTEXT_TOKENS = 256
# Contexts come in multiples of this, which a true count seldom is.
_CONTEXT_STEP = 512
# A template adds at most about this much to each message, and to the prompt as a whole.
_ENVELOPE_TOKENS = 20
_PREAMBLE_TOKENS = 60
# A message's JSON has about this many words that are only keys and ids.
_KEY_WORDS = 10

# With one of these, the program has asked the server to shorten the history.
_TRIMMING_FIELDS = ("context_management", "truncate_prompt_tokens")
_OFFER_FIELDS = ("model", "tools", "functions", "tool_choice")
_REASONING = re.compile(r"reasoning|thinking|thought|<think>")

_ENLARGE = (
    "Send less, or give the server a larger context (Ollama: OLLAMA_CONTEXT_LENGTH or num_ctx; "
    "llama.cpp: -c; vLLM: --max-model-len)."
)
_FIX_TEMPLATE = (
    "Give the server a chat template that has tools (llama.cpp: --jinja and --chat-template-file; "
    "vLLM: --chat-template; Ollama: a TEMPLATE with .Tools), or use --api text."
)


@dataclass(frozen=True)
class _Size:
    """The fewest tokens that some messages can take, and about the most."""

    least: int
    most: int

    @classmethod
    def of(cls, parts: list[Part], system: str = "") -> "_Size":
        texts = [system, *(_get_kept_text(part) for part in parts)]
        calls = [call for part in parts if isinstance(part, Reply) for call in part.calls]
        written = "".join([*texts, *(call.name + call.arguments for call in calls)])
        envelopes = _ENVELOPE_TOKENS * (len(parts) + len(calls)) + _PREAMBLE_TOKENS
        return cls(count_words(texts), estimate_tokens(written) * 3 // 2 + envelopes)


def find_stated_cut(exchange: RecordedExchange) -> Diagnosis | None:
    """The chat knew the size of the context when the reply came, and has stored its verdict."""
    if exchange.reply.problem.startswith(CUT_BY_OLLAMA):
        return blame_server("cut-prompt", exchange.reply.problem, OLLAMA_REMEDY, 0)
    return None


def check_prompt(exchange: RecordedExchange, previous: RecordedExchange | None) -> Diagnosis | None:
    usage = exchange.reply.usage
    if usage is None or usage.input < _MIN_PROMPT_TOKENS or _may_be_shortened(exchange):
        return None
    # Dropped tools are told once, at the first request that offers them to a model.
    if previous is None or previous.reply.usage is None or _has_new_offer(exchange, previous):
        return _find_dropped_tools(exchange, usage) or _compare_with_words(exchange, usage)

    before = previous.reply.usage.input
    is_next = previous.step.number + 1 == exchange.step.number
    if is_next and _has_kept_pace(exchange, growth=usage.input - before):
        return None
    added = _list_added_parts(exchange, previous)
    if added is None:
        return _compare_with_words(exchange, usage)
    size = _Size.of(added)
    if _is_count_of_something_else(usage.input, before, size):
        return None

    fault = _compare_with_words(exchange, usage)
    if fault is None and _has_stalled(usage, before, size) and _is_comparable(exchange, previous):
        evidence = (
            f"the history grew by {size.least:,} words since request {previous.step.number}, "
            f"but its count went from {before:,} to {usage.input:,} tokens"
        )
        return _blame_cut(exchange, evidence)
    return fault


def _has_new_offer(exchange: RecordedExchange, previous: RecordedExchange) -> bool:
    if exchange.step.sent.url != previous.step.sent.url:
        return True
    return any(exchange.body.get(name) != previous.body.get(name) for name in _OFFER_FIELDS)


def _count_input(usage: ev.Usage) -> int:
    """Servers differ in whether the input includes the cache, so this errs on the high side."""
    return usage.input + usage.cached + usage.cache_written


def _is_count_of_something_else(counted: int, before: int, added: _Size) -> bool:
    if counted == before:  # A mock gives one count for every request.
        return counted < _MIN_CONTEXT_TOKENS
    # Some servers count only what they did not have in their cache, and do not say so.
    return added.least <= counted <= added.most and counted % _CONTEXT_STEP != 0


def _may_be_shortened(exchange: RecordedExchange) -> bool:
    body = exchange.body
    return body.get("truncation") == "auto" or any(body.get(name) for name in _TRIMMING_FIELDS)


def _has_kept_pace(exchange: RecordedExchange, growth: int) -> bool:
    """Say whether the count grew with what is new in the body, which spares reading the rest."""
    new_pieces = [piece for piece in exchange.step.sent.body if isinstance(piece, str)]
    return growth >= max(1, count_words(new_pieces) - _KEY_WORDS * len(new_pieces))


def _get_kept_text(part: Part) -> str:
    """Templates leave earlier reasoning out."""
    return part.text.rpartition("</think>")[2]


def _list_added_parts(exchange: RecordedExchange, previous: RecordedExchange) -> list[Part] | None:
    """List what a request adds to the one before, or return None if it changes more than that."""
    old = previous.request
    new = exchange.request
    if old.system != new.system or new.previous_reply:
        return None
    if new.held_conversation or new.parts[: len(old.parts)] != old.parts:
        return None
    return new.parts[len(old.parts) :]


def _find_dropped_tools(exchange: RecordedExchange, usage: ev.Usage) -> Diagnosis | None:
    # A call shows that the model saw the tools, and only hosted providers count cache writes.
    if exchange.reply.calls or usage.cache_written:
        return None
    messages = _Size.of(exchange.request.parts, exchange.request.system)
    words = messages.least + _count_tool_words(exchange)
    if not messages.least < usage.input <= messages.most or _count_input(usage) >= words:
        return None
    return Diagnosis(
        culprit="server",
        rule="dropped-tools",
        problem=(
            f"The server counted {usage.input:,} tokens, which fits the messages alone, in a "
            f"prompt of {words:,} words, so the model has not seen the tools."
        ),
        fix=_FIX_TEMPLATE,
        pointer=write_pointer("tools") if "tools" in exchange.body else "",
        line=_find_usage_line(exchange),
    )


def _compare_with_words(exchange: RecordedExchange, usage: ev.Usage) -> Diagnosis | None:
    messages = _Size.of(exchange.request.parts, exchange.request.system)
    words = messages.least
    # A count that fits the messages alone is left to the rule on dropped tools.
    if usage.input > messages.most or usage.input <= messages.least:
        words += _count_tool_words(exchange)
    if words - _count_input(usage) < MIN_MISSING_TOKENS or usage.input < _MIN_CONTEXT_TOKENS:
        return None
    return _blame_cut(exchange, f"it counted {usage.input:,} tokens in {words:,} words")


def _blame_cut(exchange: RecordedExchange, evidence: str) -> Diagnosis:
    problem = f"The server cut the prompt: {evidence}."
    return blame_server("cut-prompt", problem, _ENLARGE, _find_usage_line(exchange))


def _count_tool_words(exchange: RecordedExchange) -> int:
    """A server may rightly leave out the tools that are deferred, or that cannot be called."""
    choice = exchange.body.get("tool_choice")
    if isinstance(choice, dict):
        choice = choice.get("type")
    if choice not in (None, "auto", "required", "any"):
        return 0
    declared = exchange.request.tools
    if any(spec.declaration and spec.declaration.fields.get("defer_loading") for spec in declared):
        return 0
    return count_words(text for spec in declared for text in list_tool_texts(spec))


def _has_stalled(usage: ev.Usage, before: int, added: _Size) -> bool:
    growth = max(0, _count_input(usage) - before)
    is_real = min(usage.input, before) >= _MIN_CONTEXT_TOKENS
    return is_real and added.least - growth >= MIN_MISSING_TOKENS


def _is_comparable(exchange: RecordedExchange, previous: RecordedExchange) -> bool:
    """Old reasoning and pictures may be dropped, and what the provider ran is counted once."""
    # A count that is far above the size of the body is not of the body alone.
    usage = previous.reply.usage
    if usage is None or usage.input > estimate_tokens(to_json(exchange.body)) * 2:
        return False
    parts = previous.request.parts
    if previous.reply.hosted or any(not isinstance(part, Reply) and part.media for part in parts):
        return False
    history = previous.body.get(previous.history_field)
    return not _REASONING.search(to_json(history))


def _find_usage_line(exchange: RecordedExchange) -> int:
    for event in reversed(exchange.reading.events):
        for key in ('"prompt_tokens"', '"input_tokens"'):
            if key in event.text:
                return event.find_line(key)
    return 0
