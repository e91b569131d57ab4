"""One line of the doctor's report, and the one thing to do after reading them all."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

SERVER = "server"
NEXT = "next"


@dataclass(frozen=True)
class Check:
    status: Literal["good", "note", "bad"]
    topic: str
    text: str
    """If something is wrong, this also says what to do about it."""
    next_step: str = field(default="", compare=False)
    """Unless a check is bad, the report ends with the last such sentence."""


def choose_next_step(checks: Sequence[Check]) -> Check:
    """Name one thing. The server comes first, since no chat can start without it."""
    faults = [check.topic for check in checks if check.status == "bad"]
    if faults:
        first = SERVER if SERVER in faults else faults[0]
        step = f'Mend the fault marked "{first}", and run `toolchat doctor` again.'
        return Check("note", NEXT, step)

    steps = [check for check in checks if check.next_step]
    # What still needs attention comes before the advice to start.
    chosen = ([check for check in steps if check.status == "note"] or steps)[-1]
    return Check(chosen.status, NEXT, chosen.next_step)
