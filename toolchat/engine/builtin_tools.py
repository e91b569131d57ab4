"""The two tools that toolchat supplies itself: searching deferred tools, and paging a result."""

from collections.abc import Mapping
from dataclasses import replace

from toolchat.core import names
from toolchat.core.tools import ToolSpec
from toolchat.util.text import one_line

MAX_NAMESPACES_LISTED = 100
SUMMARY_CHARS = 120


TOOL_SEARCH = ToolSpec(
    name=names.TOOL_SEARCH,
    description="Find and load more tools. Search before you say that something cannot be done.",
    returns="The tools that can now be called.",
    parameters={
        "type": "object",
        "properties": {
            "query": {
                "description": 'What you need done, in a few words, e.g. "refund an order".',
                "type": "string",
            },
        },
        "additionalProperties": False,
        "required": ["query"],
    },
    effect="read",
)
RESULT_READ = ToolSpec(
    name=names.RESULT_READ,
    description="Read a page of an earlier result that was cut.",
    returns="The text, and the call for the next page.",
    parameters={
        "type": "object",
        "properties": {
            "call": {"description": "The number given in the cut result.", "type": "integer"},
            "offset": {
                "default": 0,
                "description": "The character to start at.",
                "minimum": 0,
                "type": "integer",
            },
            "end": {
                "anyOf": [{"minimum": 1, "type": "integer"}, {"type": "null"}],
                "default": None,
                "description": "The character to stop before, if any.",
            },
        },
        "additionalProperties": False,
        "required": ["call"],
    },
    effect="read",
    repeatable=True,  # A page that the model has read may have been trimmed from its context.
)
BUILTIN_TOOLS = (TOOL_SEARCH, RESULT_READ)


def describe_search(namespace_descriptions: Mapping[str, str]) -> ToolSpec:
    """Return the search tool, with a description that lists where there is more to find."""
    lines = [f"{TOOL_SEARCH.description} There are more in:"]
    for name in list(namespace_descriptions)[:MAX_NAMESPACES_LISTED]:
        lines.append(f"- {name}: {one_line(namespace_descriptions[name], SUMMARY_CHARS)}")
    return replace(TOOL_SEARCH, description="\n".join(lines))
