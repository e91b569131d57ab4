"""Tells a call that the model means from an example, by the English words around it."""

import re

from toolchat.dialects.text_calls.code import Block, split_code

_MAX_LEAD_IN_CHARS = 200
_MAX_ANNOUNCEMENT_CHARS = 600

_EXPLAINS = re.compile(
    r"\b(?:examples?\b(?![./\-]\w)|for instance|e\.g\.|such as|like (?:this|so)\b|looks? like"
    r"|syntax\b|would (?:be|look|call|write|send)\b|you(?:'d| can| could| would)\b|how to\b)",
    re.IGNORECASE,
)
_ANNOUNCES = re.compile(
    r"\b(?:I(?:['\u2019]ll| will| need to| should|['\u2019]m going to| am going to)"
    r"|let(?: me|['\u2019]s)|we(?:['\u2019]ll| will| need to)"
    r"|(?<!for )(?<!by )(?<!when )(?<!tool )(?<!function )calling)\b"
    r"(?! (?:not|never|know|explain|show|describe|illustrate|summarize|break|walk)\b)",
    re.IGNORECASE,
)
CALL_FENCE = re.compile(r"tool_(?:code|calls?|use)\b|function_call\b")


def is_explained(prose: str, position: int) -> bool:
    """Tell whether the words before a position introduce an example."""
    earliest = max(0, position - _MAX_LEAD_IN_CHARS)
    return _EXPLAINS.search(prose, earliest, position) is not None


def find_meant_blocks(text: str) -> list[Block]:
    """Code is an example, unless it is the whole reply or the model says that it is calling."""
    prose, blocks = split_code(text.strip())
    prose = prose.strip()
    if not prose:
        return blocks
    if _EXPLAINS.search(prose):
        return []
    return [
        each for each in blocks if CALL_FENCE.match(each.language) or _is_announced(each, prose)
    ]


def _is_announced(block: Block, prose: str) -> bool:
    if len(prose) > _MAX_ANNOUNCEMENT_CHARS or prose.endswith("?"):
        return False
    # After a block that was introduced, "I'll" begins an offer and no announcement.
    return _ANNOUNCES.search(block.lead_in or prose) is not None
