"""Finds a call that came as text or stayed in the reasoning, and so did not run."""

import re
from collections import Counter
from dataclasses import replace

from toolchat.core import events as ev
from toolchat.core.diagnosis import Diagnosis
from toolchat.core.names import dotted_name
from toolchat.core.tools import ToolSpec
from toolchat.devtools.why.exchange import RecordedExchange
from toolchat.dialects.reply_rules.described_tools import read_described_tools
from toolchat.dialects.text_calls.formats import CallFormat
from toolchat.dialects.text_calls.leaks import find_leak

_WORD = re.compile(r"[\w\-]+")
_FIX_REASONING = (
    "Turn thinking off, or give the server the model's own reasoning parser (llama.cpp: "
    "--reasoning-format; vLLM: --reasoning-parser; Ollama: the model's own template)."
)


def check_for_leak(exchange: RecordedExchange) -> Diagnosis | None:
    reply = exchange.reply
    if reply.calls and not reply.text.strip():
        return None
    tools = list_offered_tools(exchange)
    if not reply.text.strip():
        return _check_reasoning(exchange, tools)
    leaked = find_leak(reply.text, tools)
    if leaked is None or _only_echoes_calls(reply, tools):
        return None

    line = _find_line(exchange, ev.TextDelta, reply.text, leaked)
    if not exchange.dialect.has_native_tools:
        return Diagnosis(
            culprit="model",
            rule="leaked-call",
            problem=f"The model wrote a call ({leaked.name}) in a way that text mode cannot read.",
            fix="Try again, or use native calls with --api chat.",
            line=line,
        )
    return Diagnosis(
        culprit="server",
        rule="leaked-call",
        problem=f"The model's call ({leaked.name}) came as text, which the server did not parse.",
        fix=(
            "Give the server the model's own template and tool parser (llama.cpp: --jinja; vLLM: "
            f"--enable-auto-tool-choice --tool-call-parser {leaked.parser or 'NAME'}; Ollama: a "
            "TEMPLATE with .Tools and .ToolCalls)."
        ),
        line=line,
    )


def list_offered_tools(exchange: RecordedExchange) -> list[ToolSpec]:
    """List the tools that the model could call, under each name that it may know them by."""
    if exchange.forbids_calls:
        return []
    if not exchange.dialect.has_native_tools:
        return read_described_tools(exchange.dialect.read_system_prompt(exchange.body))
    tools = exchange.tools
    if exchange.is_tapped:
        return tools
    return tools + [replace(spec, name=dotted_name(spec.name), declaration=None) for spec in tools]


def _check_reasoning(exchange: RecordedExchange, tools: list[ToolSpec]) -> Diagnosis | None:
    reasoning = exchange.reply.reasoning
    leaked = find_leak(reasoning, tools)
    if leaked is None:
        return None
    return Diagnosis(
        culprit="server",
        rule="call-in-reasoning",
        problem=f"The model's call ({leaked.name}) came as a part of its reasoning, and no answer.",
        fix=_FIX_REASONING,
        line=_find_line(exchange, ev.ReasoningDelta, reasoning, leaked),
    )


def _only_echoes_calls(reply: ev.ReplyEnded, tools: list[ToolSpec]) -> bool:
    """Some servers parse a call and leave its text in too. Nothing is lost then."""
    if not reply.calls:
        return False
    words = Counter(_WORD.findall(reply.text))
    mentions = sum(words[name] for name in {spec.sent_name for spec in tools})
    echoes = [call for call in reply.calls if _list_words(call) <= words.keys()]
    return 0 < mentions <= len(echoes)


def _list_words(call: ev.Call) -> set[str]:
    return {call.name, *_WORD.findall(call.arguments)}


def _find_line(
    exchange: RecordedExchange,
    kind: type[ev.Event],
    words: str,
    leaked: CallFormat,
) -> int:
    start = leaked.sign.search(words)
    return exchange.reading.find_words_line(kind, start.start() if start else 0)
