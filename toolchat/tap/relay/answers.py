"""The relay's own answers, in forms that the SDKs of all three APIs read as errors."""

import json
from typing import TYPE_CHECKING

from aiohttp import web

from toolchat.tap.relay.headers import Headers

if TYPE_CHECKING:
    from toolchat.config.schema import Api

_ERROR_TYPES = {403: "permission_error", 404: "not_found_error", 413: "request_too_large"}
_AUTOMATIC_HEADERS = ("Content-Type", "Date", "Server")


class ExactResponse(web.StreamResponse):
    """A response with the upstream's own head, once `drop_added_headers` has seen it."""

    def __init__(self, status: int, reason: str | None, headers: Headers) -> None:
        super().__init__(status=status, reason=reason, headers=headers)
        self.absent_headers = [name for name in _AUTOMATIC_HEADERS if name not in headers]


async def drop_added_headers(request: web.Request, response: web.StreamResponse) -> None:
    if isinstance(response, ExactResponse):
        for name in response.absent_headers:
            response.headers.popall(name, None)


def make_error(status: int, message: str) -> web.Response:
    return web.json_response(_describe(status, sign(message)), status=status)


def sign(message: str) -> str:
    """The program's user could take an error for the server's."""
    return f"toolchat tap: {message}"


def write_error_events(api: "Api", status: int, message: str) -> bytes:
    """Return the end of a stream whose 200 has been sent."""
    body = _describe(status, message)
    events: list[dict[str, object]] = [body | {"message": message}]
    if api == "responses":
        # codex reads only this event, and of its codes retries all but a few.
        code = "invalid_prompt" if status == 400 else "server_error"
        failed = {"status": "failed", "output": [], "error": {"code": code, "message": message}}
        events.append({"type": "response.failed", "response": failed})
    return "".join(
        f"event: {each['type']}\ndata: {json.dumps(each)}\n\n" for each in events
    ).encode()


def cut_connection(request: web.Request) -> web.StreamResponse:
    """Close the connection after what has been written, with no proper end to the reply."""
    if request.transport is not None:
        request.transport.close()
    # aiohttp wants a response, and gives up on finding that it cannot be written.
    return web.StreamResponse()


def _describe(status: int, message: str) -> dict[str, object]:
    usual_type = "api_error" if status >= 500 else "invalid_request_error"
    error = {"type": _ERROR_TYPES.get(status, usual_type), "message": message}
    return {"type": "error", "error": error}
