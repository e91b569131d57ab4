"""What toolchat hands to a tool beside the model's arguments."""

import os
import posixpath
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from toolchat.sdk.api import ToolError
from toolchat.sdk.paths import PathFilter, is_secret


@dataclass(frozen=True, kw_only=True)
class Context:
    """A parameter of this type is filled in by toolchat, and hidden from the model."""

    workspace: Path = field(default_factory=Path.cwd)
    settings: Mapping[str, Any] = field(default_factory=dict)
    result_chars: int = 4000
    """A result of up to this length reaches the model whole. It shrinks near a turn's limit."""
    sandbox: Sequence[str] = ()
    """A tool with a `ShellCommand` puts these words before a command to confine it."""
    withheld_variables: Sequence[str] = ()
    """Such a tool leaves these out of a command's environment, even if there is no sandbox."""
    _denied: Sequence[PathFilter] = ()
    _find_secret: Callable[[str], str] | None = None
    _check_url: Callable[[str], None] | None = None
    _report_progress: Callable[[str, int], None] | None = None
    _report_outcome: Callable[[str], None] | None = None

    def secret(self, name: str) -> str:
        """Return one of this namespace's secrets, which toolchat masks from then on."""
        if self._find_secret is None:
            raise ToolError(f"the secret {name} is not set")
        return self._find_secret(name)

    def check_url(self, url: str) -> None:
        """Raise ToolError unless the rules let this call go on to an address, as in a redirect."""
        if self._check_url:
            self._check_url(url)

    def progress(self, text: str, *, lines_above: int = 0) -> None:
        """Show `text` on the call's card, in place of the previous one.

        If it is the tail of an output, `lines_above` says how many lines came before it.
        """
        if self._report_progress:
            self._report_progress(text, lines_above)

    def outcome(self, text: str) -> None:
        """Tell the user how the call went, in a few words such as `5 rows` or `exit 1`.

        The model never reads them. The last ones count, even if the tool then fails.
        """
        if self._report_outcome:
            self._report_outcome(text)

    def hidden(self, path: Path) -> bool:
        """Tell whether a tool that walks a folder must skip a file: secret, denied, or outside."""
        real = Path(os.path.realpath(path))  # Path.resolve raises for a loop of links.
        if not real.is_relative_to(self.workspace):
            return True
        name = real.relative_to(self.workspace).as_posix()
        # A link is secret by its own name, and by that of its target.
        return is_secret(path.name) or is_secret(name) or self.is_denied(name)

    def is_denied(self, name: str) -> bool:
        """Tell whether a rule denies a name such as "src/a.py". No link is followed."""
        for denied in self._denied:
            path = name
            if denied.absolute:
                path = posixpath.normpath(posixpath.join(self.workspace.as_posix(), name))
            if denied.matches_text(path):
                return True
        return False

    def is_secret(self, name: str) -> bool:
        """Tell whether such a name is a secret file's, or with a final slash a secret folder's."""
        return is_secret(name)
