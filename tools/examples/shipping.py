"""Parcels: where they are, and where they go."""

from typing import Any

from toolchat import Context, ToolError, tool

from ._shop import run_sql


@tool(effect="read", defer=True)
def track(order: int, context: Context) -> list[dict[str, Any]]:
    """Find out where the parcels of an order are.

    Args:
        order: The order's number.

    Returns:
        Each parcel's number, address and status; or an error if there is none.
    """
    rows = run_sql(context, 'SELECT * FROM parcels WHERE "order" = ?', order)
    if not rows:
        raise ToolError(f"order {order} has no parcel")
    return rows


@tool(defer=True)
def redirect(parcel: int, address: str, context: Context) -> None:
    """Send a parcel that is still being packed to another address.

    Args:
        parcel: The parcel's number.
        address: The new address, e.g. "3 Test Lane".

    Returns:
        Success, or an error if the parcel has left.
    """
    statement = """
        UPDATE parcels SET address = ?
        WHERE id = ? AND status = 'packing'
        RETURNING id
    """
    rows = run_sql(context, statement, address, parcel)
    if not rows:
        raise ToolError(f"parcel {parcel} is not being packed")
