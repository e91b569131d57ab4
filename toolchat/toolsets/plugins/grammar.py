"""Checks a custom tool's grammar, and its input against that grammar.

This happens in toolchat and not in the host, which may use no compiled library but pydantic.
llguidance is imported only when a tool has a grammar.
"""

import asyncio
from typing import TYPE_CHECKING

from toolchat.core.errors import CallError
from toolchat.core.tools import Json
from toolchat.sdk.api import CUSTOM_INPUT, Grammar
from toolchat.toolsets.errors import MAX_CHECK_SECONDS, timeout_error
from toolchat.util.text import one_line

if TYPE_CHECKING:
    from llguidance import LLMatcher

# Input is matched in pieces, since a thread cannot be cancelled and the matcher holds the GIL.
CHUNK_BYTES = 512


def find_grammar_problem(grammar: Grammar) -> str | None:
    """Say why a grammar does not compile, or return None if it does. This blocks."""
    from llguidance import LLMatcher

    problem = LLMatcher.validate_grammar(_compile(grammar))
    if not problem:
        return None
    return f"its grammar does not compile: {one_line(problem, 300)}"


async def check_grammar(grammar: Grammar, arguments: Json) -> None:
    """Raise CallError unless a call's input is in the grammar's language, and found so in time."""
    text = arguments.get(CUSTOM_INPUT, "")
    if not isinstance(text, str):
        raise CallError(f"{CUSTOM_INPUT}: Input should be a valid string")
    try:
        async with asyncio.timeout(MAX_CHECK_SECONDS):
            await check_input(grammar, text)
    except TimeoutError:
        raise timeout_error(MAX_CHECK_SECONDS) from None


async def check_input(grammar: Grammar, text: str) -> None:
    """Raise CallError unless the whole text is in the grammar's language."""
    matcher = await asyncio.to_thread(_create_matcher, grammar)
    data = text.encode()
    for start in range(0, len(data), CHUNK_BYTES):
        tokens = list(data[start : start + CHUNK_BYTES])
        matched = await asyncio.to_thread(matcher.try_consume_tokens, tokens)
        if matched < len(tokens):
            raise CallError(_describe_mismatch(data, start + matched))
    if not matcher.is_accepting():
        raise CallError("the input ends before the tool's grammar is complete")


def _compile(grammar: Grammar) -> str:
    from llguidance import LLMatcher

    if grammar.syntax == "lark":
        return LLMatcher.grammar_from_lark(grammar.definition)
    return LLMatcher.grammar_from_regex(grammar.definition)


def _create_matcher(grammar: Grammar) -> "LLMatcher":
    from llguidance import LLMatcher, LLTokenizer

    # With this tokenizer a byte is its own token.
    return LLMatcher(LLTokenizer("byte"), _compile(grammar), log_level=0)


def _describe_mismatch(data: bytes, matched_bytes: int) -> str:
    before = data[:matched_bytes].decode(errors="ignore")
    after = data[matched_bytes:].decode(errors="ignore")
    return f"the input leaves the tool's grammar at character {len(before) + 1}: {after[:40]!r}"
