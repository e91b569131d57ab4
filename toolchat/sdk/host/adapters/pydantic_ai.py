"""The tools of pydantic-ai."""

from typing import Any

from toolchat.sdk.api import File, Image, ToolError
from toolchat.sdk.frameworks import is_instance
from toolchat.sdk.host.adapters.adapter import (
    Adapter,
    Work,
    bind_context,
    declare_timeout,
    list_marked_parameters,
    refuse_agent_checks,
    refuse_marked_parameters,
)


def adapt_pydantic_ai_tool(tool: Any) -> Adapter:
    refuse_agent_checks(tool, "prepare", "args_validator")
    function = call = tool.function
    if tool.takes_ctx:
        function, call = bind_context(tool.function, tool.name, "deps")

    # `Tool.from_schema` makes a validator that takes anything.
    is_typed = getattr(tool.function_schema.validator, "title", None) != "any"
    if not is_typed:
        refuse_marked_parameters(list_marked_parameters(tool.function))
    return Adapter(
        function=function,
        call=call,
        source=tool.function,
        complete=_complete,
        description=tool.description or "",
        schema=tool.function_schema.json_schema,
        is_typed=is_typed,
        is_flat=tool.function_schema.single_arg_name is not None,
        declaration=declare_timeout(getattr(tool, "timeout", None)),
    )


def _complete(work: Work) -> Any:
    try:
        result = work()
    except Exception as error:
        if is_instance(error, "pydantic_ai", "ModelRetry", "ToolFailed"):
            raise ToolError(str(error)) from None
        raise
    if not is_instance(result, "pydantic_ai", "ToolReturn"):
        return _convert_media(result)
    if not result.content:
        return _convert_media(result.return_value)
    content = [result.content] if isinstance(result.content, str) else result.content
    return list(map(_convert_media, [result.return_value, *content]))


def _convert_media(value: Any) -> Any:
    if not is_instance(value, "pydantic_ai", "BinaryContent"):
        return value
    return (Image if value.is_image else File)(value.data, value.media_type)
