"""Approval as data: what the user is asked, and what they answer."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Literal

from toolchat.gate.policy import Verdict
from toolchat.plugin import Preview
from toolchat.toolbox.namespace import Prepared


@dataclass(frozen=True)
class Question:
    call: Prepared
    verdict: Verdict
    preview: Preview | None
    digests: dict[str, str]
    """The call's files as the preview saw them."""
    revise: Callable[[str], Awaitable["Question"]]
    """Takes edited arguments as JSON. Raises CallError if they are invalid or denied."""
    edited: bool = False


@dataclass(frozen=True)
class Answer:
    action: Literal["approve", "deny", "stop"]
    question: Question
    """The one that was on the screen: this is what runs."""
    reason: str = ""
    by: str = "the user"
    grant: list[str] = field(default_factory=list)
    scope: str = ""


Approver = Callable[[Question], Awaitable[Answer]]
