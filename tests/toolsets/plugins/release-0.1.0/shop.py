"""A small shop."""

import time
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from toolchat import (
    Context,
    File,
    Image,
    Preview,
    ShellCommand,
    ToolError,
    WebUrl,
    WorkspacePath,
    lark,
    regex,
    replace_file,
    tool,
)


class Order(BaseModel):
    number: int
    items: list[str] = []


@tool(effect="read")
def find(email: str, status: Literal["active", "closed"] = "active") -> dict[str, str]:
    """Look up a customer.

    Args:
        email: The address, e.g. "ada@shop.example".
        status: Which accounts to look at.

    Returns:
        The customer, or an error.
    """
    if "@" not in email:
        raise ToolError("that is not an address")
    return {"email": email, "name": "Zoë 京", "status": status}


@tool
def refund(order: Order, amount: float, reason: str | None = None) -> str:
    """Refund an order."""
    return f"refunded {amount} for order {order.number}"


def _preview_write(path: Path, text: str) -> Preview:
    return Preview(f"+{text}", "diff", f"Writes {path.name}")


@tool(effect="write", preview=_preview_write)
def write(path: WorkspacePath, text: str) -> None:
    """Write a file."""
    replace_file(path, text.encode())


@tool(effect="read")
def receipt() -> list[str | Image | File]:
    """Show the latest receipt."""
    return ["the receipt", Image(b"dot", "image/png"), File(b"page", "application/pdf", "r.pdf")]


@tool(effect="read", repeatable=True)
async def catalog(rows: int) -> str:
    """List the goods."""
    return "\n".join(f"article {row}" for row in range(rows))


@tool(effect="read", defer=True)
def invoice(number: int) -> str:
    """Fetch an invoice."""
    return f"invoice {number}"


@tool(effect="read", grammar=regex("[A-Z]{2}-[0-9]+"))
def article(code: str) -> str:
    """Check an article's code."""
    return f"valid {code}"


@tool(effect="read", grammar=lark('start: INT ("+" INT)*\n%import common.INT'))
def total(terms: str) -> int:
    """Add prices up."""
    return sum(int(term) for term in terms.split("+"))


@tool(effect="read", freeform=True)
def shout(text: str) -> str:
    """Put a text in capitals."""
    return text.upper()


@tool(effect="read")
def about(context: Context) -> dict[str, object]:
    """Describe the shop."""
    context.progress("looking")
    return {
        "region": context.settings["region"],
        "token_length": len(context.secret("token")),
        "page": context.result_chars,
        "hides_env": context.hidden(context.workspace / ".env"),
        "sandbox": list(context.sandbox),
    }


@tool
def plan(command: ShellCommand) -> str:
    """Say what command would run, and run nothing."""
    return f"would run {command}"


@tool
def bookmark(url: WebUrl) -> str:
    """Note an address, and fetch nothing."""
    return f"noted {url}"


@tool(timeout=60)
def ship(order: int) -> None:
    """Ship an order, slowly."""
    Path("shipping").touch()
    time.sleep(30)
