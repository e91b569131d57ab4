"""Tries a server and its key before anything is switched or saved."""

import asyncio

from toolchat.core.errors import ToolchatError
from toolchat.core.history import UserMessage
from toolchat.dialects.writing.request import Request
from toolchat.providers.connection import Connection
from toolchat.providers.refusal import RefusalError
from toolchat.providers.transport import ModelInfo
from toolchat.util.text import to_json

_EMPTY_REQUEST_SECONDS = 3
_NO_LIST_STATUSES = (403, 404, 405)
_BAD_REQUEST_STATUSES = (400, 422)


class KeyWantedError(ToolchatError):
    """The server lets nobody in without a key, or not with this one."""


async def try_connection(connection: Connection) -> list[ModelInfo]:
    """Return the models of a server that works, which are none if it keeps no list of them."""
    transport = await connection.transport()
    try:
        models = await transport.list_models()
    except RefusalError as refusal:
        if refusal.status in _NO_LIST_STATUSES and await _reads_requests(connection):
            return []
        if refusal.is_access_denied:
            raise KeyWantedError(str(refusal)) from None
        raise ToolchatError(f"{transport.url('/models')} gave no list. {refusal}") from None

    # llama.cpp and OpenRouter show their list to anyone, so it says nothing of the key.
    await _send_empty_request(connection)
    if not models:
        raise ToolchatError("The server answers, but lists no model. Load one, and try again.")
    return models


async def try_model(connection: Connection) -> None:
    """Raise ToolchatError unless the model starts to answer. This alone costs a few tokens."""
    dialect = connection.dialect
    body = dialect.build_body(Request(profile=connection.profile, entries=[UserMessage("Hi")]))
    transport = await connection.transport()
    headers = dialect.write_headers(connection.profile)
    async with transport.stream(dialect.path, to_json(body).encode(), headers):
        pass


async def _reads_requests(connection: Connection) -> bool:
    return await _send_empty_request(connection) in _BAD_REQUEST_STATUSES


async def _send_empty_request(connection: Connection) -> int | None:
    """Return the status that it is refused with, if any. Servers check the key before the body."""
    transport = await connection.transport()
    try:
        async with (
            asyncio.timeout(_EMPTY_REQUEST_SECONDS),
            transport.stream(
                connection.dialect.path, b"{}", connection.dialect.write_headers(connection.profile)
            ),
        ):
            return None
    except RefusalError as refusal:
        if refusal.is_key_refused:
            raise KeyWantedError(str(refusal)) from None
        return refusal.status
    except (ToolchatError, TimeoutError):
        return None
