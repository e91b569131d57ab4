"""The pieces at the top of a body, and the fields that say how the reply is to come."""

from toolchat.core.tools import Json
from toolchat.dialects.foreign.tool_places import HISTORY_FIELDS, TOOL_LISTS
from toolchat.dialects.pieces.history import PROMPT_FIELDS
from toolchat.dialects.pieces.piece import Piece, make_field_pieces

# Responses takes no less.
CAPPED_TOKENS = 16
STREAM_FIELDS = ("stream_options",)

_KEPT_FIELDS = ("model", "stream", "anthropic_version", *HISTORY_FIELDS, *PROMPT_FIELDS)
# These say who may see the request, or keep it, so no trial goes without them.
_PRIVACY_FIELDS = ("store", "provider", "inference_geo")
_CAP_FIELDS = ("max_completion_tokens", "max_output_tokens", "max_tokens")


def list_optional_fields(body: Json, required: tuple[str, ...]) -> list[Piece]:
    """`required` names the fields that the body's own API cannot do without."""
    kept = (*_KEPT_FIELDS, *_PRIVACY_FIELDS, *required)
    # An empty list of tools is in no other piece, and some servers refuse it.
    keys = [key for key in body if key not in kept and not (key in TOOL_LISTS and body[key])]
    return make_field_pieces((), keys, "field")


def list_fixed_fields(body: Json) -> list[Piece]:
    """List the settings that are left in a body which has lost all its optional ones."""
    keys = [key for key in body if key not in ("stream", *HISTORY_FIELDS)]
    return make_field_pieces((), keys, "field")


def list_limits(body: Json) -> list[Piece]:
    """List the limits on the output, each with a low one to stand in."""
    return [
        Piece(f"so high a `{key}`", ((key,),), stand_in=CAPPED_TOKENS)
        for key in _CAP_FIELDS
        if isinstance(body.get(key), int) and body[key] > CAPPED_TOKENS
    ]


def cap_output(body: Json) -> Json:
    """Return a copy of a body that asks for only a few tokens."""
    usual = "max_tokens" if "messages" in body else "max_output_tokens"
    field = next((key for key in _CAP_FIELDS if key in body), usual)
    return body | {field: CAPPED_TOKENS}


def forbids_calls(body: Json) -> bool:
    """Many servers rightly leave the tools out of the prompt when none may be called."""
    return body.get("tool_choice") in ("none", {"type": "none"})
