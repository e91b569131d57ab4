"""Tools for the tests. Each run leaves a line in `runs.log`."""

import os
import time
from pathlib import Path

from toolchat import Context, Image, ToolError, WorkspacePath, regex, tool

_counter = [0]


def _log(text):
    with Path("runs.log").open("a") as file:
        file.write(f"{text}\n")


@tool(effect="read")
def echo(text: str, times: int = 1) -> str:
    """Repeat a text."""
    _log(f"echo {text}")
    return text * times


@tool
def send(to: str, body: str = "") -> None:
    """Send a message."""
    _log(f"send {to}")


@tool(effect="read", repeatable=True)
def count() -> int:
    """Count calls in memory."""
    _counter[0] += 1
    return _counter[0]


@tool(effect="read", timeout=20)
def wait(name: str, until: str = "never") -> str:
    """Announce a name, then wait until another has been announced."""
    _log(name)
    while until not in Path("runs.log").read_text().split():
        time.sleep(0.01)
    return name


@tool(effect="read", timeout=1)
def fault(how: str) -> str:
    """Fail in some way."""
    print("printed words")
    if how == "crash":
        os._exit(7)
    if how == "refuse":
        raise ToolError("")
    if how == "hang":
        time.sleep(60)
    raise LookupError(how)


@tool(effect="write")
def stamp(paths: list[WorkspacePath]) -> None:
    """Write into files, or into a new file in a folder."""
    for path in paths:
        (path / "stamp" if path.is_dir() else path).write_text("stamped")


@tool(effect="read", defer=True)
def invoice(number: int) -> str:
    """Fetch invoices."""
    return f"invoice {number}"


@tool(effect="read", grammar=regex("[A-Z]{2}-[0-9]+"))
def code(text: str) -> str:
    """Check a code."""
    return f"valid {text}"


@tool(effect="read")
def picture() -> list[str | Image]:
    """Show a picture."""
    return ["a dot", Image(b"dot", "image/png")]


@tool(effect="read")
def known(context: Context) -> str:
    """Report what the context holds."""
    context.progress("halfway")
    time.sleep(0.2)
    return f"{context.settings['region']} {context.secret('token')} {len(context.secret('token'))}"
