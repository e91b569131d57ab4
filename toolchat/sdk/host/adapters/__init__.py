"""Takes the tool objects of agent frameworks apart, by their attributes alone.

Where a tool has a typed function, that is called directly. So a failure stays an exception, and
the function gets the very values that were approved.
"""

from typing import Any

from toolchat.sdk.frameworks import find_kind
from toolchat.sdk.host.adapters.adapter import Adapter


def adapt(target: Any) -> Adapter:
    """Raise TypeError, with the reason, for what cannot be a tool."""
    match find_kind(type(target)):
        case "langchain":
            from toolchat.sdk.host.adapters.langchain import adapt_langchain_tool

            return adapt_langchain_tool(target)
        case "agents":
            from toolchat.sdk.host.adapters.agents import adapt_agents_tool

            return adapt_agents_tool(target)
        case "pydantic-ai":
            from toolchat.sdk.host.adapters.pydantic_ai import adapt_pydantic_ai_tool

            return adapt_pydantic_ai_tool(target)
        case "hosted":
            raise TypeError(f"a {type(target).__name__} is no function tool, and needs its agent")
        case "other toolset":
            raise TypeError(f"a {type(target).__name__} lists its tools only to a running agent")
    if isinstance(target, type):
        raise TypeError("a class is no tool; name a method of one of its objects")
    if not callable(target):
        raise TypeError(f"its type is {type(target).__name__}, which cannot be called")
    return Adapter(function=target, source=target)
