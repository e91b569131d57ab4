"""The tools that Responses defines but the client runs. Each has types of item of its own."""

from typing import Any

from toolchat.core.tools import Json
from toolchat.dialects.content import read_content

# Each type of call has the fields that may hold its arguments.
_ARGUMENT_FIELDS = {
    "shell_call": ("action",),
    "local_shell_call": ("action",),
    "apply_patch_call": ("operation",),
    "computer_call": ("action", "actions"),
    "tool_search_call": ("arguments",),
}
_OUTPUT_TYPES = ("shell_call_output", "local_shell_call_output", "apply_patch_call_output")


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
