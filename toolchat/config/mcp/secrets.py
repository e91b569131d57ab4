"""Finds the secrets in a server's entry, wherever it keeps them."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from toolchat.config.env_secrets import Secret, find_in_text, find_in_variable
from toolchat.config.schema import McpServer
from toolchat.util.masking import MIN_KEY_CHARS, Masker
from toolchat.util.urls import list_query_secrets

_CREDENTIAL_NAME = re.compile("key|token|secret|password|authorization", re.IGNORECASE)
# This is `--token=x`, `TOKEN=x` or `Authorization: x`.
_NAMED_VALUE = re.compile(r"(?P<lead>(?P<name>[\w-]+)(?:=|:(?!//) *))(?P<value>.+)", re.DOTALL)
_KEY_SHAPE = re.compile(r"\w[\w.+/=%-]{7,}", re.ASCII)
_TOP_FOLDER = re.compile(r"/\w+/")
_FLAGGED_VALUE = re.compile(
    r"""(?<=\s)(?P<lead>(?P<name>--[\w-]+(?= )|[\w-]+(?==))[= ]['"]?)(?P<value>[^\s'"$-][^\s'"]*)"""
)
_FLAG = re.compile(r"--?[\w-]+")
_ONLY_A_PLACEHOLDER = re.compile(r"(\w+ )?\$(\{[\w:.-]+\}|[A-Z_][A-Z0-9_]*)")


def mask_server(server: McpServer, masker: Masker, workspace: Path) -> None:
    """From now on, mask the secrets of a server whose placeholders are filled in."""
    for secret in _find_in_words([server.url, *server.args]):
        secret.mask(masker, workspace)
    mask_value("client_secret", server.oauth.client_secret, masker, workspace)
    for name, value in (*server.env.items(), *server.headers.items()):
        mask_value(name, value, masker, workspace)


def mask_value(name: str, value: str, masker: Masker, workspace: Path) -> None:
    """From now on, mask the secrets in the value of a variable or a header."""
    if _is_path(value) or _ONLY_A_PLACEHOLDER.fullmatch(value):
        return
    if _CREDENTIAL_NAME.search(name):
        masker.add(value.removeprefix("Bearer "))
    for secret in find_in_variable(name, value):
        secret.mask(masker, workspace)


def _is_path(value: str) -> bool:
    """A path can look random, and no child would inherit a PATH that had been masked."""
    top_folder = _TOP_FOLDER.match(value)
    return top_folder is not None and os.path.isdir(top_folder[0])  # noqa: PTH112


def hide_in_words(words: Sequence[str], *, only_keys: bool = False) -> list[str]:
    """Mask each secret only in the word that gives it away, so that it can hide no other.

    With `only_keys`, what could be a script or a file's path is left, however it is named.
    """
    hidden = []
    for previous, word in zip(("", *words), words, strict=False):
        masker = Masker({})
        for secret in _find_in_word(previous, word):
            if not only_keys or _KEY_SHAPE.fullmatch(secret.text):
                masker.add(secret.text, min_chars=1)
        hidden.append(masker.mask(word))
    return hidden


def _find_in_words(words: Sequence[str]) -> Iterator[Secret]:
    for previous, word in zip(("", *words), words, strict=False):
        yield from _find_in_word(previous, word)


def _find_in_word(previous: str, word: str) -> Iterator[Secret]:
    """A word with no name is no secret for looking random: it may be a commit or a folder."""
    secrets = [*find_in_text(word)]
    if _FLAG.fullmatch(previous) and not word.startswith("-") and not _is_path(word):
        secrets += find_in_variable(previous, word, f"{previous} ")
    named = _NAMED_VALUE.fullmatch(word)
    if named and not _is_path(named["value"]):
        secrets += find_in_variable(named["name"], named["value"], named["lead"])
    for flagged in _FLAGGED_VALUE.finditer(word):  # A word can be a whole script.
        if not _is_path(flagged["value"]):
            secrets += find_in_variable(flagged["name"], flagged["value"], flagged["lead"])
    if "://" in word:
        secrets += find_in_variable("url", word)
        secrets += (Secret(key) for key in list_query_secrets(word) if len(key) >= MIN_KEY_CHARS)
    return (each for each in secrets if not _ONLY_A_PLACEHOLDER.fullmatch(each.text))
