"""What each check of lint reports."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Fault:
    """One thing that is wrong with a tool or a namespace."""

    check: str
    """This is the check's name, as `docs/writing-tools.md` lists it."""
    problem: str
    fix: str
