"""Finds the names that a message mentions with `@`."""

import re

# A terminal writes a file that is dropped on it with single quotes, or with backslashes.
_MENTION = re.compile(
    r"""
    (?<!\S) @
    (?: "(?P<double>[^"\n]+)" | '(?P<single>[^'\n]+)' | (?P<bare>(?:\\\ |\S)+) )
    """,
    re.VERBOSE,
)
_SENTENCE_PUNCTUATION = ".,;:!?)"
_PATH_SIGN = re.compile(r"/|\w\.\w")


def list_mentions(message: str) -> list[str]:
    """List each name once, without its quotes."""
    return list(dict.fromkeys(map(_name_in, _MENTION.finditer(message))))


def looks_like_path(name: str) -> bool:
    """Tell a path from a person's name, and from a decorator with arguments in pasted code."""
    return _PATH_SIGN.search(name) is not None and "(" not in name


def _name_in(mention: re.Match[str]) -> str:
    if mention["bare"]:
        return mention["bare"].rstrip(_SENTENCE_PUNCTUATION).replace("\\ ", " ")
    return mention["double"] or mention["single"]
