"""The shop's customers, and mail to them."""

from typing import Any

from toolchat import Context, ToolError, tool

from ._shop import run_sql


@tool(effect="read")
def find(email: str, context: Context) -> list[dict[str, Any]]:
    """Look up a customer and their orders by e-mail address.

    Args:
        email: The whole address, e.g. "ada@example.com".

    Returns:
        A row for each order, newest first; or an error if there is no such customer.
    """
    statement = """
        SELECT customers.id AS customer, name, orders.id AS "order", item, status
        FROM customers LEFT JOIN orders ON orders.customer = customers.id
        WHERE email = lower(?)
        ORDER BY orders.id DESC
    """
    rows = run_sql(context, statement, email)
    if not rows:
        raise ToolError(f"no customer has {email}")
    return rows


@tool
def email(customer: int, subject: str, body: str, context: Context) -> None:
    """Send a customer a message. In this example it only reaches the outbox table.

    Args:
        customer: The customer's number.
        subject: One line, e.g. "Your refund".
        body: The plain text, e.g. "We have refunded your order."

    Returns:
        Success, or an error if there is no such customer.
    """
    statement = """
        INSERT INTO outbox SELECT id, ?, ? FROM customers WHERE id = ?
        RETURNING customer
    """
    rows = run_sql(context, statement, subject, body, customer)
    if not rows:
        raise ToolError(f"there is no customer {customer}")
