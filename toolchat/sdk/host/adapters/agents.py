"""The function tools of the OpenAI Agents SDK."""

import base64
import inspect
import json
import re
import sys
from collections.abc import Callable
from types import FunctionType
from typing import Any

from toolchat.sdk.api import File, Image, ToolError
from toolchat.sdk.frameworks import is_instance
from toolchat.sdk.host.adapters.adapter import (
    Adapter,
    Work,
    bind_context,
    create_call_id,
    declare_timeout,
    refuse_agent_checks,
)

# The SDK's default handler answers an exception with text that starts so.
_FAILURES = ("An error occurred while running the tool", "An error occurred while parsing tool")
_OUTPUTS = ("ToolOutputText", "ToolOutputImage", "ToolOutputFileContent")
_DATA_URL = re.compile(r"data:(?P<media_type>[^;,]+);base64,(?P<data>.*)", re.DOTALL)


def adapt_agents_tool(tool: Any) -> Adapter:
    is_enabled = getattr(tool, "is_enabled", True)
    if callable(is_enabled):
        raise TypeError("its is_enabled is a function, which only its agent can run")
    if not is_enabled:
        raise TypeError("its is_enabled is False")
    if getattr(tool, "_is_agent_tool", False):
        raise TypeError("it is an agent, which only another agent can run")
    refuse_agent_checks(tool, "tool_input_guardrails", "tool_output_guardrails")

    common: dict[str, Any] = {
        "description": tool.description,
        "schema": tool.params_json_schema,
        "complete": _complete,
        "declaration": declare_timeout(getattr(tool, "timeout_seconds", None)),
    }
    decorated = _find_decorated(tool.on_invoke_tool)
    if decorated is None:
        invoke = _prepare_invocation(tool)
        return Adapter(function=invoke, source=tool.on_invoke_tool, is_typed=False, **common)
    source = decorated["the_func"]
    if not decorated["schema"].takes_context:
        return Adapter(function=source, source=source, **common)
    function, call = bind_context(source, tool.name, "context")
    return Adapter(function=function, call=call, source=source, **common)


def _find_decorated(invoker: Any) -> dict[str, Any] | None:
    """Return the variables of `function_tool`, or None for a tool that was put together by hand.

    Its own invoker turns a failure into text that nothing tells from a result.
    """
    invoker = getattr(invoker, "_invoke_tool_impl", invoker)
    if type(invoker) is not FunctionType or invoker.__globals__["__name__"] != "agents.tool":
        return None
    variables = dict(inspect.getclosurevars(invoker).nonlocals)
    if "the_func" in variables:
        return variables
    return _find_decorated(variables.get("_on_invoke_tool_impl"))


def _prepare_invocation(tool: Any) -> Callable[..., Any]:
    invoker = getattr(tool.on_invoke_tool, "_invoke_tool_impl", tool.on_invoke_tool)
    context_type = sys.modules["agents.tool_context"].ToolContext

    async def invoke(**arguments: Any) -> Any:
        text = json.dumps(arguments)
        offered = {
            "context": None,
            "tool_name": tool.name,
            "tool_call_id": create_call_id(),
            "tool_arguments": text,
        }
        taken = offered.keys() & inspect.signature(context_type).parameters
        result = await invoker(context_type(**{name: offered[name] for name in taken}), text)
        if isinstance(result, str) and result.startswith(_FAILURES):  # It wraps another tool.
            raise ToolError(result)
        return result

    return invoke


def _complete(work: Work) -> Any:
    result = work()
    if type(result) is list and result and is_instance(result[0], "agents", *_OUTPUTS):
        return list(map(_convert_output, result))
    return _convert_output(result)


def _convert_output(value: Any) -> Any:
    if not is_instance(value, "agents", *_OUTPUTS):
        return value
    if value.type == "text":
        return value.text
    address = value.image_url if value.type == "image" else value.file_data
    inline = _DATA_URL.fullmatch(address or "")
    if inline is None:
        return value
    data = base64.b64decode(inline["data"])
    if value.type == "image":
        return Image(data, inline["media_type"])
    return File(data, inline["media_type"], value.filename or "file")
