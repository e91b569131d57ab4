"""The two ways in which `toolchat run` prints a turn."""

import sys
import time
from collections.abc import Callable

import click

from toolchat.cli.output import print_error, print_json, print_result
from toolchat.core import events as ev
from toolchat.core.result_sources import describe_source
from toolchat.core.status import StatusEvent
from toolchat.util.formatting import format_duration
from toolchat.util.text import one_line, to_json, visible


class TextPrinter:
    """Prints the answer to stdout, and the calls to stderr."""

    def __init__(self, mask: Callable[[str], str]) -> None:
        self._mask = mask
        # Text can turn out to have been reasoning, so a pipe gets a reply only once it is whole.
        self._is_streaming = sys.stdout.isatty()
        self._streamed: list[str] = []
        self._tools_by_call: dict[int, str] = {}
        self._printed_schema_remarks: set[tuple[str, str]] = set()

    def __call__(self, event: ev.Event) -> None:
        match event:
            case ev.TextDelta() if self._is_streaming:
                click.echo(visible(event.text), nl=False)
                self._streamed.append(event.text)
            case ev.ReplyEnded(is_quoted=True):
                self._tools_by_call |= {call.number: call.tool for call in event.calls}
            case ev.CallEnded(answered_by="program") | ev.CallEnded(state="passed_on"):
                pass  # It is a part of the request's history.
            case ev.ReplyEnded():
                self._print_reply(event)
            case ev.CallReady():
                self._print_call(event)
            case ev.CallEnded():
                self._print_result(event)

    def _print_reply(self, reply: ev.ReplyEnded) -> None:
        for call in reply.calls:
            self._tools_by_call[call.number] = call.tool
        streamed = "".join(self._streamed)
        self._streamed = []
        if streamed.strip():
            click.echo()
        # A server's final text can differ from its deltas.
        if reply.text.strip() not in streamed:
            print_result(self._mask(reply.text).replace("\r\n", "\n").rstrip())
        for name, details in reply.hosted:
            print_error(f"◇ {name}, run by the provider: {details}")

    def _print_call(self, ready: ev.CallReady) -> None:
        self._tools_by_call[ready.call] = ready.tool
        print_error(f"● {ready.tool} {one_line(to_json(ready.arguments), 200)}")
        self._print_mends(ready)

    def _print_result(self, ended: ev.CallEnded) -> None:
        tool = self._tools_by_call[ended.call]
        source = describe_source(ended)
        if source:
            print_error(f"≈ {tool}, {source}: {one_line(ended.shown, 100)}")
        elif ended.state == "done":
            print_error(f"✓ {tool} {format_duration(ended.seconds)}: {one_line(ended.shown, 100)}")
        else:
            print_error(f"✗ {tool} {one_line(ended.shown, 300)}")
        self._print_mends(ended)

    def _print_mends(self, event: ev.Mended) -> None:
        """A schema's mends are the same for every call, so each is printed once."""
        tool = self._tools_by_call[event.call]
        for remark in event.remarks:
            print_error(f"  {remark}")
        for remark in event.schema_remarks:
            if (tool, remark) not in self._printed_schema_remarks:
                self._printed_schema_remarks.add((tool, remark))
                print_error(f"  {remark}")


class JsonPrinter:
    """Prints each event of a session as a line of JSON."""

    def __init__(self, session_id: str, mask: Callable[[str], str]) -> None:
        self._session_id = session_id
        self._mask = mask

    def __call__(self, event: ev.Event) -> None:
        if isinstance(event, StatusEvent):
            return
        line = {"session": self._session_id, **ev.Record(time.time(), event).to_dict()}
        print_json(self._mask(to_json(line)))
