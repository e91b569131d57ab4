"""What toolchat hands to a tool beside the model's arguments."""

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
    sandbox: Sequence[str] = ()
    """A tool with a `ShellCommand` puts these words before a command to confine it."""
    withheld_variables: Sequence[str] = ()
    """Such a tool leaves these out of a command's environment, even if there is no sandbox."""
    _denied: Sequence[PathFilter] = ()
    _find_secret: Callable[[str], str] | None = None
    _report_progress: Callable[[str], None] | None = None

    def secret(self, name: str) -> str:
        """Return one of this namespace's secrets, which toolchat masks from then on."""
        if self._find_secret is None:
            raise ToolError(f"the secret {name} is not set")
        return self._find_secret(name)

    def progress(self, text: str) -> None:
        """Show `text` on the call's card, in place of the previous one."""
        if self._report_progress:
            self._report_progress(text)

    def hidden(self, path: Path) -> bool:
        """Tell whether a tool that walks a folder must skip a file: secret, denied, or outside."""
        real = path.resolve()
        if not real.is_relative_to(self.workspace):
            return True
        # A link is secret by its own name, and by that of its target.
        if is_secret(Path(path.name)) or is_secret(real.relative_to(self.workspace)):
            return True
        return any(denied.matches(real, self.workspace) for denied in self._denied)
