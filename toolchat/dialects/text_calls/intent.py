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
_I_WILL = (
    r"(?:I(?:['\u2019]ll| will| need to| should|['\u2019]m going to| am going to)"
    r"|let(?: me|['\u2019]s)|we(?:['\u2019]ll| will| need to))"
)
_ANNOUNCES = re.compile(
    rf"\b(?:{_I_WILL}|(?<!for )(?<!by )(?<!when )(?<!tool )(?<!function )calling)\b"
    r"(?! (?:not|never|know|explain|show|describe|illustrate|summarize|break|walk)\b)",
    re.IGNORECASE,
)
_FILLERS = r"(?:(?:sure|ok|okay|so|now|first|next|then|also|just|quickly),? )*+"
_ACTION = (
    r"(?:call|invoke|use|run|execute|try|check|look|see|search|find|list|read|open|get|fetch"
    r"|query|calculate|create|edit|update|save|send|do)"
)
_ANNOUNCES_ACTION = re.compile(
    rf"{_FILLERS}(?:{_I_WILL} {_FILLERS}{_ACTION}|calling)\b",
    re.IGNORECASE,
)
_CONDITION = re.compile(r"\b(?:if|once|when|after) you\b|\?", re.IGNORECASE)
_SENTENCE_BREAK = re.compile(r"[.!?]\s+")
CALL_LANGUAGES = ("tool_code", "tool_call", "tool_calls", "tool_use", "function_call")
CALL_FENCE = re.compile(rf"(?:{'|'.join(CALL_LANGUAGES)})\b")


def is_explained(prose: str, position: int) -> bool:
    """Tell whether the words before a position introduce an example."""
    earliest = max(0, position - _MAX_LEAD_IN_CHARS)
    return _EXPLAINS.search(prose, earliest, position) is not None


def is_plainly_example(text: str, position: int) -> bool:
    """Tell whether the words before a position introduce an example, and announce no call."""
    earliest = max(0, position - _MAX_LEAD_IN_CHARS)
    return is_explained(text, position) and not _ANNOUNCES.search(text, earliest, position)


def find_meant_blocks(prose: str, blocks: list[Block]) -> list[Block]:
    """Code is an example, unless it is the whole reply or the model says that it is calling.

    This errs towards a call, so that none passes for an answer.
    """
    prose = prose.strip()
    if not prose:
        return blocks
    meant = [each for each in blocks if _is_meant(each, prose)]
    if meant and _EXPLAINS.search(prose):
        return []
    return meant


def find_runnable_blocks(text: str) -> list[Block]:
    """Return the meant blocks if there is no doubt about any of them, and otherwise none.

    A block that runs could be one that the model quotes from a page, so it must follow a plain
    announcement or another such block, and no words may follow the last. The text must be stripped.
    """
    blocks = find_meant_blocks(*split_code(text))
    position = 0
    for block in blocks:
        before = text[position : block.start].strip()
        if before and not _ends_in_announcement(before):
            return []
        position = block.end
    if position < len(text):
        return []
    return blocks


def _ends_in_announcement(text: str) -> bool:
    last_line = text.rpartition("\n")[2].strip()
    if last_line.startswith(">"):
        return False
    last_sentence = _SENTENCE_BREAK.split(last_line)[-1]
    return bool(_ANNOUNCES_ACTION.match(last_sentence)) and not _CONDITION.search(last_sentence)


def _is_meant(block: Block, prose: str) -> bool:
    if CALL_FENCE.match(block.language):
        return True
    # Indentation can be an accident. In any language, a colon shows that it is none.
    if block.is_indented and not block.lead_in.endswith((":", "\uff1a")):
        return True
    return _is_announced(block, prose)


def _is_announced(block: Block, prose: str) -> bool:
    if len(prose) > _MAX_ANNOUNCEMENT_CHARS or prose.endswith("?"):
        return False
    # After a block that was introduced, "I'll" begins an offer and no announcement.
    return _ANNOUNCES.search(block.lead_in or prose) is not None
