"""Recognizes a reply in the form of another API than the one that was asked."""

from toolchat.core.tools import Json


def explain_other_api(event: Json, asked_api: str) -> str | None:
    """Return the problem with its remedy, if this event is plainly of another API."""
    api = _recognize_api(event)
    if api in (None, asked_api):
        return None
    return f"The server answered in the form of another API. Try --api {api}."


def _recognize_api(event: Json) -> str | None:
    event_type = str(event.get("type"))
    if "choices" in event:
        return "chat"
    if event_type.startswith("response.") or event.get("object") == "response":
        return "responses"
    if event_type in ("message_start", "message"):
        return "messages"
    return None
