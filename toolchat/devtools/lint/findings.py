"""What each check of lint reports."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Fault:
    """One thing that is wrong with a tool or a namespace."""

    check: str
    """This is the check's name, as `docs/writing-tools.md` lists it."""
    problem: str
    fix: str


@dataclass(frozen=True)
class Finding:
    """A fault, with where it is. The subject is the name of a tool or a namespace."""

    file: str
    """This is empty for an MCP server, whose source is unknown."""
    line: int
    subject: str
    fault: Fault

    @property
    def summary(self) -> str:
        return f"{self.subject}: {self.fault.problem} [{self.fault.check}]"

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}: " if self.file else ""
        return f"{place}{self.summary}\n    fix: {self.fault.fix}"
