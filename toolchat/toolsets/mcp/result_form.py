"""Tells a server's author where a result departs from the protocol, though toolchat reads it."""

from typing import Any

from mcp.types import ContentBlock
from pydantic import TypeAdapter, ValidationError

from toolchat.core.tools import Json

# The Python SDK's models are written so if `by_alias` is forgotten.
MISSPELT_FIELDS = {"is_error": "isError", "structured_content": "structuredContent"}

_BLOCK: TypeAdapter[ContentBlock] = TypeAdapter(ContentBlock)


def find_form_faults(returned: Json) -> list[str]:
    faults = [
        f"The result has {wrong}, which the protocol spells {right}."
        for wrong, right in MISSPELT_FIELDS.items()
        if wrong in returned and right not in returned
    ]
    content = returned.get("content")
    if not isinstance(content, list):
        return [*faults, "The result has no list of blocks as its content."]
    for number, block in enumerate(content, start=1):
        if not _is_block(block):
            return [*faults, f"Block {number} of the result is in no form that the protocol knows."]
    return faults


def _is_block(block: Any) -> bool:
    try:
        _BLOCK.validate_python(block, by_name=False)
    except ValidationError:
        return False
    return True
