"""What the empty chat says."""

from collections.abc import Collection, Sequence

from toolchat.core.tools import ToolSpec

GREETING = "Ask for something, and watch the model's calls assemble."

# The first of these tools that the model has decides.
_SUGGESTIONS = {
    "fs.list": "Look around this folder, and tell me what it is for.",
    "fs.read": "Read the README, and tell me what this project is for.",
    "sql.query": "Which tables does the database have?",
    "weather.current": "What is the weather in Sofia and in Tokyo?",
}


def suggest_first_message(tools: Sequence[ToolSpec], shipped: Collection[str]) -> str | None:
    """Suggest a harmless use of the tools. The user's own come before the shipped namespaces."""
    own_tools = [spec for spec in tools if spec.namespace not in shipped]
    for spec in own_tools:
        if spec.effect == "read":
            return f"Try {spec.name} on an example, and explain its result."
    if own_tools and own_tools[0].namespace:
        return f"What can you do with the {own_tools[0].namespace} tools? Call none yet."

    names = {spec.name for spec in tools}
    for name, suggestion in _SUGGESTIONS.items():
        if name in names:
            return suggestion
    if tools:
        return "What can you do with your tools? Call none yet."
    return None


def write_greeting(suggestion: str | None) -> str:
    if suggestion is None:
        return f"{GREETING}\n\nThe model has no tools. Ctrl+T shows what could be switched on."
    return f"{GREETING}\n\nPress Tab to try this:\n“{suggestion}”"
