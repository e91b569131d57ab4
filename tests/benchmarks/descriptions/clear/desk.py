"""Things."""

from toolchat import tool


@tool(effect="read")
def lookup_a(order: int) -> None:
    """Track a parcel. Use it when the user asks where an order is, or whether it was delivered."""


@tool(effect="read")
def lookup_b(order: int) -> None:
    """Fetch an invoice. Use it when the user asks what an order cost, or what they were charged."""
