"""Tells the secrets in an env file from its ordinary values, whose masking would garble results."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from toolchat.util.masking import MIN_KEY_CHARS, Masker

# A password this short is masked everywhere only if it is unlike a word and unlike a number.
MIN_PASSWORD_CHARS = 6
MIN_TOKEN_CHARS = 20

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SECRET_WORD = re.compile(
    r"[a-z]*(password|passwd|passphrase|secrets?|token|credentials?)"
    r"|(api|access|secret|private|master|app|license|encryption|signing)?keys?"
    r"|(db|pg|sql|ssh|ftp|smtp|mail|admin|root)?(pass|pwd?)"
    r"|pin|psk|mnemonic|salt|pepper|auth|authorization|bearer|cookie|signature|jwt|creds|pat"
)
# A name that ends in one of these says something about a secret, as TOKEN_URL does.
_ABOUT_A_SECRET = re.compile(
    r"ur[il]|endpoint|host|port|domain|path|file|dir|name|user|username|email|id|prefix|header"
    r"|type|mode|method|scheme|backend|provider|model|alg|algorithm|issuer|audience|scopes?|region"
    r"|ttl|timeout|expiry|expires|expiration|lifetime|seconds|minutes|hours|days|age"
    r"|length|size|limit|count|rounds|version|enabled|required|secure|samesite|field|table"
)
_ORDINARY_KEY = re.compile(r"\b(sort|partition|primary|foreign|cache|routing|public|project) key$")
_ORDINARY_VALUE = re.compile(
    r"(?i:true|false|yes|no|on|off|none|null)|[01]?|\$\{\w+\}"
    r"|(~|\.\.?)/\S*|/[a-z]+|(/[a-z0-9_.-]*){2,}|/\S*\.[a-z]{2,4}"
    r"|https?://[\w.:-]+(/[a-z]{1,12})*/?"
)
_LIKE_A_WORD_OR_NUMBER = re.compile(r"[A-Za-z][a-z]*([-_. ][a-z]+)*|[A-Z_]+|[\d.]+")

_URL_PASSWORD = re.compile(
    r"(?P<before>://[^\s:/@]*:)(?!\d+/)(?P<secret>[^\s/]{1,512}|[^\s@]{1,512})(?P<after>@)"
)
# Go's MySQL driver and Oracle write a password with no scheme before it.
_DSN_PASSWORD = re.compile(
    r"(?P<before>\A\w+[:/])(?P<secret>[^\s/]+)(?P<after>@(tcp\(|unix\(|//|[\w.-]+:\d+/))"
)
# A variable can hold a header's value, or a list of headers.
_AFTER_SCHEME = re.compile(r"\b(?:Bearer|Basic) +([\w.~+/=-]+)", re.ASCII | re.IGNORECASE)
_HEADER = re.compile(r"(?:^|[,;] ?)(?P<name>[\w-]+): ?(?!//|\d+/)(?P<value>[^\s,;]+)")
# This is a part of a query, of a connection string or of a JSON object.
_FIELD_NAME = re.compile(r"""(?<![\w-])(?P<name>[\w-]+)(?: ?= ?|" ?: ?(?="))['"{]?""")
_FIELD_VALUE = re.compile(r"""(?<=")[^"]*|(?<=')[^']*|(?<=\{)[^}]*|[^\s;&'"]*""")
_PRIVATE_KEY = re.compile(r"PRIVATE KEY(?: BLOCK)?-----((?:[^-]|-(?!----))*)")
_BASE64_LINE = re.compile(r"[A-Za-z0-9+/=]{12,}")
_KNOWN_TOKEN = re.compile(
    r"(?<![\w-])(?:(?:[sr]k_(?:live|test)_|whsec_|gh[opsur]_|github_pat_|glpat-|xox[a-z]-|AIza)"
    r"[\w-]{10,}|A[KS]IA[A-Z0-9]{16}|(?:sk-|hf_)[\w-]{20,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)"
)
_RUN = re.compile(r"[A-Za-z0-9]+")
_TOKEN_CHARS = re.compile(rf"[\w+-]{{{MIN_TOKEN_CHARS},}}={{0,2}}", re.ASCII)
_BASE64 = re.compile(r"[A-Za-z0-9+/]{32,}={0,2}")
_URL_HOST = re.compile(r"(?<=[/@])[\w-]+(\.[\w-]+)+")
_PUBLIC_WORD = re.compile(r"id|ids|sha|commit|revision|version|digest|bucket|host|model|name|arn")


@dataclass(frozen=True)
class Secret:
    """A text to mask. Its place in the env file is between `before` and `after`."""

    text: str
    before: str = ""
    after: str = ""
    is_common: bool = False
    """Other text is likely to have it too, so it is masked only in its place."""

    def mask(self, masker: Masker, folder: Path) -> None:
        """A password is often the project's name, which all paths in `folder` have in them."""
        if not self.is_common and self.text not in str(folder):
            masker.add_between("", self.text, "")
        elif self.before:
            masker.add_between(self.before, self.text, self.after)


def find_in_text(text: str) -> Iterator[Secret]:
    """Yield what is a secret wherever it stands: a known kind of token, a private key's lines."""
    yield from map(Secret, _KNOWN_TOKEN.findall(text))
    for body in _PRIVATE_KEY.findall(text):
        yield from map(Secret, _BASE64_LINE.findall(body.replace("\\n", "\n")))
    for found in _URL_PASSWORD.finditer(text):
        yield from _list_forms(found["secret"], found["before"], found["after"])


def find_in_variable(name: str, value: str, lead: str = "") -> Iterator[Secret]:
    """Yield the secrets in one value. `lead` is what the file has before it, such as `NAME="`."""
    yield from find_in_text(value)
    for found in _DSN_PASSWORD.finditer(value):
        yield from _list_forms(found["secret"], found["before"], found["after"])
    yield from _find_in_fields(value)
    yield from _find_in_headers(value)

    words = _split_words(name)
    if _names_a_secret(name):
        yield from _list_forms(value, lead or f"{name}=")
        # A tool may repeat one key of a list, one line, or a key without its "Bearer".
        parts = re.split(r"[\s,]+", value)
        yield from (Secret(part) for part in parts if _is_part_of_a_secret(part))
    if not (words and _PUBLIC_WORD.fullmatch(words[-1])):
        yield from _find_random_tokens(value)


def _find_in_fields(value: str) -> Iterator[Secret]:
    position = 0
    while field := _FIELD_NAME.search(value, position):
        position = field.end()
        if _names_a_secret(field["name"]) or field["name"] == "sig":
            secret = _FIELD_VALUE.match(value, position)
            assert secret is not None
            position = secret.end()
            yield from _list_forms(secret[0], field[0])


def _find_in_headers(value: str) -> Iterator[Secret]:
    keys = _AFTER_SCHEME.findall(value)
    keys += (each["value"] for each in _HEADER.finditer(value) if _names_a_secret(each["name"]))
    return map(Secret, filter(_is_part_of_a_secret, keys))


def _names_a_secret(name: str) -> bool:
    words = _split_words(name)
    if not any(map(_SECRET_WORD.fullmatch, words)):
        return False
    if "password" in words and words[-1] == "user":  # It says whose password this is.
        return True
    return not (_ABOUT_A_SECRET.fullmatch(words[-1]) or _ORDINARY_KEY.search(" ".join(words)))


def _split_words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def _list_forms(secret: str, before: str, after: str = "") -> Iterator[Secret]:
    """Mask a password such as `postgres` only in its place, and any other one everywhere."""
    if _ORDINARY_VALUE.fullmatch(secret):
        return
    for form in {secret, unquote(secret), secret.strip("'\"") or secret}:
        is_unusual = len(form) >= MIN_PASSWORD_CHARS and not _LIKE_A_WORD_OR_NUMBER.fullmatch(form)
        yield Secret(form, before, after, is_common=not is_unusual and len(form) < MIN_KEY_CHARS)


def _is_part_of_a_secret(part: str) -> bool:
    is_ordinary = _ORDINARY_VALUE.fullmatch(part) or _LIKE_A_WORD_OR_NUMBER.fullmatch(part)
    return len(part) >= MIN_KEY_CHARS and not is_ordinary and not part.startswith(('"', "KEY-"))


def _find_random_tokens(value: str) -> Iterator[Secret]:
    """Yield what looks drawn at random, such as the end of a webhook's address."""
    if _BASE64.fullmatch(value) and _looks_random(re.sub("[+/]", "", value)):
        is_path = value.startswith("/") and not any(map(_looks_random, value.split("/")))
        if not is_path:
            yield Secret(value)
    for token in _TOKEN_CHARS.findall(_URL_HOST.sub("", value)):
        if any(map(_looks_random, _RUN.findall(token))):
            yield Secret(token)


def _looks_random(run: str) -> bool:
    """Words change between letters, capitals and digits far less often than random text does."""
    pieces = re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", run)
    return len(run) >= 16 and len(pieces) * 3.5 >= len(run)
