"""Wire formats: history into a request, and bytes into events. Nothing here does I/O."""

from toolchat.wire.chat_reply import ChatDecoder
from toolchat.wire.chat_request import chat_body, text_body
from toolchat.wire.decoder import Decoder
from toolchat.wire.request import Request
from toolchat.wire.responses_reply import ResponsesDecoder
from toolchat.wire.responses_request import responses_body

__all__ = ["Decoder", "Request", "build_body", "decoder_for", "endpoint"]
_BODIES = {"chat": chat_body, "responses": responses_body, "text": text_body}


def endpoint(api: str) -> str:
    return "/responses" if api == "responses" else "/chat/completions"


def build_body(request: Request) -> dict[str, object]:
    """The history comes last, so that one request is a prefix of the next."""
    body = _BODIES[request.profile.api](request)
    history_key = "input" if "input" in body else "messages"
    history = body.pop(history_key)
    return body | request.profile.extra_body | {history_key: history}


def decoder_for(api: str, first_call: int) -> Decoder:
    if api == "responses":
        return ResponsesDecoder(first_call)
    return ChatDecoder(first_call, markers=api == "text")
