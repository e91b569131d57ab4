"""What makes a server refuse a request or a call fail, and whose fault that is."""

from dataclasses import dataclass
from typing import Literal

# The app is whoever built the request: toolchat, or the user's own program.
Culprit = Literal["app", "server", "model", "tool"]


@dataclass(frozen=True, kw_only=True)
class Diagnosis:
    """One fault. Its texts may quote a model, a server or a tool."""

    culprit: Culprit
    rule: str
    """This is the rule's name, as `docs/why-rules.md` lists it."""
    problem: str
    fix: str
    """The problem and the fix are a sentence each."""
    pointer: str = ""
    """This JSON pointer leads into the request's body. It is empty if the fault is elsewhere."""
    line: int = 0
    """The fault is in this line of the reply's bytes, counted from 1. With 0, it is in none."""
    request: int = 0
    """In a session, the pointer and the line are of the request with this number."""
    call: int | None = None
    """In a session, the fault is of the call with this number."""


def write_pointer(*path: str | int) -> str:
    """Write a JSON pointer, as RFC 6901 has it."""
    return "".join("/" + str(key).replace("~", "~0").replace("/", "~1") for key in path)
