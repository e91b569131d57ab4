"""Writes the Responses request that tells a model why the calls of its reply did not run.

`extend_body` writes only the calls that toolchat can answer. The gate must answer any kind, such as
a request to approve an MCP call, and knows nothing of the server but this one reply.
"""

from toolchat.core import events as ev
from toolchat.core.errors import ToolchatError
from toolchat.core.history import Round
from toolchat.core.tools import Json
from toolchat.dialects.calls.arguments import is_whole_object
from toolchat.dialects.deliveries.call_shapes import is_program_item
from toolchat.dialects.responses.client_tools import write_client_output
from toolchat.dialects.responses.delivery import APPROVAL_REQUEST
from toolchat.dialects.responses.items import is_call
from toolchat.dialects.responses.reader import list_items
from toolchat.dialects.schemas.basics import omit


def write_retry(body: Json, withheld: Round) -> Json:
    """Add a withheld reply and its results. Each call has its own item in `opaque`."""
    outputs = []
    unanswerable = []
    for call in withheld.reply.calls:
        result = withheld.results[call.number].shown
        output = _write_output(call, result)
        if output is None:
            unanswerable.append(f"Your call to {call.tool} with {call.arguments}: {result}")
        else:
            outputs.append(output)

    if body.get("conversation"):
        # The server has already added the input and the reply to the conversation.
        if unanswerable:
            raise ToolchatError("The server has stored a call that takes no words for an answer.")
        return body | {"input": outputs}

    notes = [{"role": "user", "content": text} for text in unanswerable]
    replayed = _replay(withheld.reply, is_stored=body.get("store") is not False)
    return body | {"input": [*list_items(body), *replayed, *outputs, *notes]}


def _replay(reply: ev.ReplyEnded, *, is_stored: bool) -> list[Json]:
    """Send the reply's items back as they came. If that cannot be done, send only its gist."""
    answerable = [call for call in reply.calls if _write_output(call, "") is not None]
    calls = [_mend_call(call) for call in answerable]
    items: list[Json] = reply.opaque.get("items", [])
    is_complete = sum(map(is_program_item, items)) == len(calls) == len(reply.calls)
    if is_complete and all(_can_go_back(item, is_stored=is_stored) for item in items):
        remaining = iter(calls)
        replayed = [next(remaining) if is_program_item(item) else item for item in items]
        # Reasoning is refused without the item that it led to.
        while replayed[-1].get("type") == "reasoning":
            replayed.pop()
        return replayed

    # With its id, a call is refused without the reasoning that led to it.
    calls = [omit(item, "id") if is_call(item) else item for item in calls]
    if not reply.text.strip():
        return calls
    return [{"type": "message", "role": "assistant", "content": reply.text}, *calls]


def _can_go_back(item: Json, *, is_stored: bool) -> bool:
    """The server would look up bare reasoning by its id, and find nothing."""
    if item.get("type") != "reasoning" or is_stored:
        return True
    return bool(item.get("encrypted_content") or item.get("content"))


def _mend_call(call: ev.Call) -> Json:
    item: Json = call.opaque["item"]
    if not is_call(item):
        return item | {"call_id": call.id} if "call_id" in item else item
    mended = item | {"call_id": call.id, "name": call.name}
    if item["type"] == "function_call":
        mended["arguments"] = call.arguments if is_whole_object(call.arguments) else "{}"
    return mended


def _write_output(call: ev.Call, text: str) -> Json | None:
    """Return None for a call that takes no words, such as one that wants a screenshot."""
    item = call.opaque["item"]
    kind = item["type"]
    output = {"type": f"{kind}_output", "call_id": call.id, "output": text}
    match kind:
        case "function_call" | "custom_tool_call":
            return output
        case "local_shell_call":
            return output | {"id": call.id}
        case "apply_patch_call" | "shell_call":
            return write_client_output(item, output, is_error=True)
    if kind == APPROVAL_REQUEST:
        refusal = {"approval_request_id": call.id, "approve": False, "reason": text}
        return {"type": "mcp_approval_response", **refusal}
    return None
