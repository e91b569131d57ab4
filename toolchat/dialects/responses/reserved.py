"""The namespaces that a request to Responses may not use."""

RESERVED_NAMESPACES = frozenset(
    {
        "api_tool",
        "browser",
        "collaboration",
        "computer",
        "container",
        "file_search",
        "functions",
        "image_gen",
        "multi_tool_use",
        "python",
        "python_user_visible",
        "submodel_delegator",
        "terminal",
        "tool_search",
        "web",
    }
)
"""OpenAI keeps these names for itself, so a tool in one of them is sent under its flat name."""
