"""Shows on stderr what a tool prints, as it happens."""

from typing import TYPE_CHECKING

import click

from toolchat.cli.output import print_error
from toolchat.core import events as ev
from toolchat.core.status import CallOutput, CallTraffic
from toolchat.core.tools import ToolSpec
from toolchat.core.traffic import TrafficLine
from toolchat.core.traffic_text import is_frame, label, write_output
from toolchat.util.text import visible

if TYPE_CHECKING:
    from toolchat.engine.workspace import Workspace


class LiveOutput:
    """Subscribe it to a conversation before the call."""

    def __init__(self, *, shows_frames: bool = False) -> None:
        self._shows_frames = shows_frames
        self._has_printed = False
        self._is_mid_line = False

    def __call__(self, event: ev.Event) -> None:
        match event:
            case CallOutput():
                self._has_printed = True
                self.write(event.text)
            case CallTraffic():
                for line in event.lines:
                    self._print_line(line)
            case ev.CallEnded():
                self.end_line()
                # A call that was invalid has said nothing on the way.
                if event.debug and not self._has_printed and event.state != "cancelled":
                    print_error(event.debug)

    def _print_line(self, line: TrafficLine) -> None:
        if not is_frame(line):
            self.write(f"{write_output([line])}\n")
        elif self._shows_frames:
            self.write(f"{label(line)} {line.text}\n")

    def print_import(self, workspace: "Workspace", spec: ToolSpec) -> None:
        """Show what the tool's own plugin printed while it was imported."""
        for namespace in workspace.tools.namespaces:
            if namespace.name == spec.namespace and namespace.kind == "plugin":
                self.write(namespace.debug)
                self.end_line()

    def write(self, text: str) -> None:
        # A carriage return could hide what came before it, so a progress bar gets new lines.
        lines = text.replace("\r\n", "\n").replace("\r", "\n")
        if lines:
            click.echo(visible(lines), err=True, nl=False)
            self._is_mid_line = not lines.endswith("\n")

    def end_line(self) -> None:
        if self._is_mid_line:
            self.write("\n")

    def note_new_line(self) -> None:
        """The terminal has echoed the user's Enter."""
        self._is_mid_line = False
