"""Parcels: where they are, and where they go."""

from typing import Any

from toolchat import Context, tool

from ._shop import rows


@tool(effect="read", defer=True)
def track(order: int, context: Context) -> list[dict[str, Any]]:
    """Find out where the parcels of an order are.

    Args:
        order: The order's number.

    Returns:
        Each parcel's number, address and status; or an error if there is none.
    """
    return rows(context, 'SELECT * FROM parcels WHERE "order" = ?', order, otherwise=f"order {order} has no parcel")


@tool(defer=True)
def redirect(parcel: int, address: str, context: Context) -> None:
    """Send a parcel that is still being packed to another address.

    Args:
        parcel: The parcel's number.
        address: The new address, e.g. "3 Test Lane".

    Returns:
        Success, or an error if the parcel has left.
    """
    statement = "UPDATE parcels SET address = ? WHERE id = ? AND status = 'packing' RETURNING id"
    rows(context, statement, address, parcel, otherwise=f"parcel {parcel} is not being packed")
