"""Things."""

from toolchat import tool


@tool(effect="read")
def lookup_a(order: int) -> None:
    """Gets data."""


@tool(effect="read")
def lookup_b(order: int) -> None:
    """Gets information."""
