"""What a front end needs to put a plugin's pdb before the user."""

from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True, kw_only=True)
class Pause:
    """pdb waits for a command. All of the text is masked."""

    subject: str
    """This is the name of the tool, or of the plugin if no call is under way."""
    output: str
    """pdb has written this since the last command."""
    prompt: str
    file: str
    line: int
    function: str
    source: str
    """These are the lines around `line`, if the file can be read."""
    first_line: int
    """This is the number of the first line of `source`."""


class Debugger(Protocol):
    """A front end's side of pdb. It is asked one thing at a time."""

    async def ask(self, pause: Pause) -> str | None:
        """Return the user's next command, or None if there is nobody to give one.

        This is cancelled if the call is stopped meanwhile.
        """

    def leave(self) -> None:
        """Take note that the code which last asked has gone on, or has ended."""
