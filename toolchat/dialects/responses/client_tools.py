"""The tools that Responses defines but the client runs. Each has types of item of its own."""

from typing import Any

from toolchat.core.events import Call
from toolchat.core.tools import Declaration, Json, ToolSpec
from toolchat.dialects.calls.arguments import is_whole_object, parse_object
from toolchat.dialects.foreign.content import read_content
from toolchat.dialects.writing.past_calls import CLIENT_ITEM

# Each type of call has the fields that may hold its arguments.
_ARGUMENT_FIELDS = {
    "shell_call": ("action",),
    "local_shell_call": ("action",),
    "apply_patch_call": ("operation",),
    "computer_call": ("action", "actions"),
    "tool_search_call": ("arguments",),
}
_OUTPUT_TYPES = ("shell_call_output", "local_shell_call_output", "apply_patch_call_output")
# Words can answer these. The others want a screenshot, or definitions of tools.
_TOOLS_WITH_TEXT_RESULTS = ("shell", "local_shell", "apply_patch")
_CALLS_WITH_TEXT_RESULTS = tuple(f"{name}_call" for name in _TOOLS_WITH_TEXT_RESULTS)


def read_client_tools(entries: list[Json]) -> list[ToolSpec]:
    """Declare those of a request's tools that the user or a stub can answer for the client."""
    return [
        ToolSpec(
            name=entry["type"],
            description="The Responses API defines this tool, and your program would run it.",
            parameters={"type": "object", "additionalProperties": True},
            effect_source="assumed",
            declaration=Declaration("responses", entry),
        )
        for entry in entries
        if entry.get("type") in _TOOLS_WITH_TEXT_RESULTS
    ]


def is_client_call(item: Json) -> bool:
    match item:
        case {"type": "tool_search_call"}:
            return item.get("execution") == "client"
        case {"type": "shell_call", "environment": {"type": "container_reference"}}:
            return False
        case {"type": str(kind)}:
            return kind in _ARGUMENT_FIELDS
    return False


def is_client_output(item: Json) -> bool:
    if item.get("type") == "tool_search_output":
        return item.get("execution") == "client"
    return item.get("type") in (*_OUTPUT_TYPES, "computer_call_output")


def name_client_tool(call: Json) -> str:
    """A tool goes by its type in the list of tools, such as `shell`."""
    return str(call["type"]).removesuffix("_call")


def read_client_arguments(call: Json) -> Any:
    for name in _ARGUMENT_FIELDS[call["type"]]:
        value = call.get(name)
        if value is not None:
            return {name: value} if isinstance(value, list) else value
    return {}


def takes_text_result(call: Call) -> bool:
    """Say whether a call is to one of these tools, and can go back in that tool's own form."""
    return call.opaque.get(CLIENT_ITEM) in _CALLS_WITH_TEXT_RESULTS


def write_client_call(call: Call, call_id: str) -> Json:
    """Write the item of a call that `takes_text_result`, for a server that did not make it."""
    kind = call.opaque[CLIENT_ITEM]
    [field] = _ARGUMENT_FIELDS[kind]
    arguments = parse_object(call.arguments) if is_whole_object(call.arguments) else {}
    return {"type": kind, "call_id": call_id, field: arguments, "status": "completed"}


def read_client_output(item: Json) -> Any:
    """Return the content of a result, in a form that `read_content` takes."""
    match item:
        case {"type": "shell_call_output", "output": list(runs)}:
            return [_describe_run(run) for run in runs]
        case {"type": "tool_search_output"}:
            return {"tools": item.get("tools")}
    return item.get("output")


def write_client_output(call: Json, output: Json, *, is_error: bool) -> Json:
    """Turn the output of a function into that of this call. A screenshot cannot be made up."""
    text = read_content(output["output"]).text
    item = output | {"type": f"{call['type']}_output", "output": text}
    match call["type"]:
        case "shell_call":
            outcome = {"type": "exit", "exit_code": int(is_error)}
            stdout, stderr = ("", text) if is_error else (text, "")
            item["output"] = [{"stdout": stdout, "stderr": stderr, "outcome": outcome}]
        case "apply_patch_call":
            item["status"] = "failed" if is_error else "completed"
        case "tool_search_call":
            del item["output"]
            item |= {"type": "tool_search_output", "execution": "client", "tools": []}
    return item


def _describe_run(run: Any) -> Any:
    if not isinstance(run, dict):
        return run
    texts = [run.get("stdout"), run.get("stderr")]
    match run.get("outcome"):
        case {"type": "timeout"}:
            texts.append("[timed out]")
        case {"exit_code": int(code)} if code:
            texts.append(f"[exit {code}]")
    return texts
