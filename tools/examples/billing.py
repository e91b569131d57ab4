"""Invoices and refunds."""

from typing import Any

from toolchat import Context, ToolError, tool

from ._shop import run_sql


@tool(effect="read", defer=True)
def invoice(order: int, context: Context) -> dict[str, Any]:
    """Fetch the invoice of an order.

    Args:
        order: The order's number.

    Returns:
        Its item, amount in cents and status; or an error if there is no such order.
    """
    rows = run_sql(context, "SELECT * FROM orders WHERE id = ?", order)
    if not rows:
        raise ToolError(f"there is no order {order}")
    return rows[0]


def _preview_refund(order: int, context: Context) -> str:
    found = invoice(order, context)
    return f"Pays back ${found['cents'] / 100:.2f} for: {found['item']}"


@tool(preview=_preview_refund)
def refund(order: int, reason: str, context: Context) -> dict[str, Any]:
    """Pay back the whole of an order.

    Args:
        order: The order's number.
        reason: For the books, e.g. "arrived damaged".

    Returns:
        The amount in cents; or an error if the order is not a paid one.
    """
    statement = """
        UPDATE orders SET status = 'refunded', refund_reason = ?
        WHERE id = ? AND status = 'paid'
        RETURNING cents AS refunded_cents
    """
    rows = run_sql(context, statement, reason, order)
    if not rows:
        raise ToolError(f"{order} is not a paid order")
    return rows[0]
