"""Patterns for plain text, such as an argument of a tool that has no typed parameter."""

from fnmatch import fnmatchcase


def allows(pattern: str, text: str) -> bool:
    return fnmatchcase(text, pattern)


def denies(pattern: str, text: str) -> bool:
    # With the space, `git push *` also denies a bare `git push`.
    return fnmatchcase(text, pattern) or fnmatchcase(f"{text} ", pattern)
