"""Which headers go on to the next hop, and which of them hold keys."""

import base64
from collections.abc import Iterable
from contextlib import suppress

from aiohttp import http_writer
from multidict import CIMultiDict

from toolchat.util.masking import is_secret_name

Headers = CIMultiDict[str]

# These are about one connection. The relay itself answers an Expect.
_HOP_BY_HOP = {
    "connection",
    "expect",
    "host",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
}
# These are true of one body only.
_OF_THE_BODY = {
    "content-digest",
    "content-encoding",
    "content-length",
    "content-md5",
    "digest",
    "etag",
    "idempotency-key",
    "repr-digest",
}
# These are named like a key, but are new in each request, and so would swell the masker.
_NOT_SECRET = {"idempotency-key", "x-idempotency-key", "sec-websocket-key"}


def copy_end_to_end(raw_headers: Iterable[tuple[bytes, bytes]]) -> Headers:
    """Keep the order, the repeats and the first spelling of each name."""
    headers: Headers = CIMultiDict()
    # aiohttp's client drops a header that is repeated in another case.
    spellings: dict[bytes, bytes] = {}
    for name, value in raw_headers:
        headers.add(_decode(spellings.setdefault(name.lower(), name)), _decode(value))
    named = ",".join(headers.getall("connection", [])).lower().replace(",", " ").split()
    return _omit(headers, _HOP_BY_HOP.union(named))


def for_another_body(headers: Headers) -> Headers:
    return _omit(headers, _OF_THE_BODY)


def read_encoding(headers: Headers) -> str:
    return ", ".join(headers.getall("content-encoding", []))


def list_secrets(headers: Headers) -> list[str]:
    secrets = []
    for name, value in headers.items():
        name = name.lower()
        if name == "cookie":
            secrets += [pair.partition("=")[2].strip(' "') for pair in value.split(";")]
        elif is_secret_name(name) and name not in _NOT_SECRET:
            secrets += _list_credentials(value.strip())
    return secrets


def keep_undecodable_bytes() -> None:
    """Have aiohttp write back a header's bytes that are not UTF-8, as Python's `requests` sends.

    It reads them as surrogates, and would drop them. This affects the whole process.
    """

    def serialize(first_line: str, headers: Headers) -> bytes:
        lines = [first_line, *(f"{name}: {value}" for name, value in headers.items())]
        if any("\r" in line or "\n" in line for line in lines):
            raise ValueError("A header holds a line break.")
        return "\r\n".join([*lines, "", ""]).encode(errors="surrogateescape")

    vars(http_writer)["_serialize_headers"] = serialize


def _list_credentials(value: str) -> list[str]:
    scheme, _, credentials = value.partition(" ")
    credentials = credentials.strip()
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return [credentials, base64.b64decode(credentials).decode().partition(":")[2]]
    if scheme.lower() in ("bearer", "token", "key", "api-key", "apikey"):
        return [credentials]
    return [value]


def _omit(headers: Headers, names: set[str]) -> Headers:
    return CIMultiDict(item for item in headers.items() if item[0].lower() not in names)


def _decode(raw: bytes) -> str:
    return raw.decode(errors="surrogateescape")
