"""An MCP server's form, for `toolchat tools call`. It writes to stderr, and reads the terminal."""

import asyncio
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from toolchat.cli.streams import wait_for_input
from toolchat.cli.tools.live_output import LiveOutput
from toolchat.core.errors import ToolchatError
from toolchat.core.forms import Form, FormAnswer, Visit
from toolchat.util.text import one_line

if TYPE_CHECKING:
    from toolchat.dialects.forms.fields import FormField

_MAX_DEFAULT_CHARS = 200
_READ_BYTES = 4096
# A thread that waits for input outlives a cancelled form by at most this long.
_WAIT_SECONDS = 0.1
_LEAVE_EMPTY = "-"
_DECISIONS = {
    "y": FormAnswer("accept"),
    "yes": FormAnswer("accept"),
    "n": FormAnswer("decline"),
    "no": FormAnswer("decline"),
}


def has_terminal() -> bool:
    """With a pipe, or with a prompt that nobody would see, there is nobody to ask."""
    return os.isatty(0) and os.isatty(2)


class TerminalFormFiller:
    """Asks field by field, and sends nothing before a yes."""

    def __init__(self, output: LiveOutput, mask: Callable[[str], str]) -> None:
        self._output = output
        self._mask = mask

    async def __call__(self, form: Form) -> FormAnswer:
        import termios

        from toolchat.dialects.forms.schema import read_fields  # This imports pydantic.

        fields = await asyncio.to_thread(read_fields, form, self._mask)
        termios.tcflush(0, termios.TCIFLUSH)  # What was typed ahead was not meant for this.
        self._say(f"{form.title} (Ctrl+D cancels):")
        for line in self._mask(form.message).splitlines():
            self._say(f"│ {line}")
        try:
            if form.visit is not None:
                return await self._offer(form.visit)
            return await self._fill(form, fields)
        except EOFError:
            return FormAnswer("cancel")
        finally:
            termios.tcflush(0, termios.TCIFLUSH)  # Half an answer must not reach the shell.
            self._output.end_line()

    async def _offer(self, visit: Visit) -> FormAnswer:
        if visit.is_under_way:
            return await self._decide("Have you finished on that page?")
        self._say(f"Host     {visit.host}\nAddress  {visit.url}\n{visit.warning}".rstrip())
        return await self._decide("Open this page in your browser?")

    async def _fill(self, form: Form, fields: list["FormField"]) -> FormAnswer:
        if not fields:
            return await self._decide("Accept?")
        decision = await self._decide("Fill in its form?")
        if decision.action != "accept":
            return decision
        given = {field.name: await self._ask(field) for field in fields}
        decision = await self._decide(f"Send this to {form.server}?")
        if decision.action != "accept":
            return decision
        values = {name: value for name, value in given.items() if value is not None}
        return FormAnswer("accept", values)

    async def _decide(self, question: str) -> FormAnswer:
        while True:
            line = await self._read_line(f"{question} [y/n] ")
            decision = _DECISIONS.get(line.strip().lower())
            if decision is not None:
                return decision

    async def _ask(self, field: "FormField") -> Any:
        self._say(f"{field.title}{field.remark}  {field.description}".rstrip())
        for number, choice in enumerate(field.choices, 1):
            self._say(f"  {number}. {choice.label}")
        while True:
            line = await self._read_line(_write_prompt(field), is_secret=field.is_secret)
            try:
                return await asyncio.to_thread(field.settle, _read_value(field, line))
            except ToolchatError as error:
                self._say(f"✗ {error}")

    def _say(self, text: str) -> None:
        self._output.end_line()
        self._output.write(f"{self._mask(text)}\n")

    async def _read_line(self, prompt: str, *, is_secret: bool = False) -> str:
        line = b""
        with _echoing(not is_secret):
            self._output.write(self._mask(prompt))
            while not line.endswith(b"\n"):
                line += await _read_typed()
        self._output.note_new_line()
        return line.decode(errors="replace").rstrip("\r\n")


def _write_prompt(field: "FormField") -> str:
    prompt = "numbers, with commas" if field.kind == "choices" else ""
    if field.default is None:
        return f"{prompt}> "
    if field.is_secret:
        default = "the default"
    elif field.choices:
        values = field.default if field.kind == "choices" else [field.default]
        indexes = (field.find_choice(value) for value in values)
        default = ", ".join(str(index + 1) for index in indexes if index is not None)
    else:
        default = one_line(str(field.default), _MAX_DEFAULT_CHARS)
    return f"{prompt} [Enter: {default or 'empty'}; {_LEAVE_EMPTY} for none]> ".lstrip()


def _read_value(field: "FormField", line: str) -> Any:
    if not line:
        return [] if field.default is None and field.kind == "choices" else field.default
    if line == _LEAVE_EMPTY and field.default is not None:
        return {"choices": [], "string": ""}.get(field.kind)
    if field.kind == "choice":
        return _read_choice(field, line)
    if field.kind == "choices":
        return list(dict.fromkeys(_read_choice(field, word) for word in line.split(",")))
    return field.read_text(line)


def _read_choice(field: "FormField", word: str) -> Any:
    """Take a choice's number or its label."""
    by_label = {choice.label.casefold(): choice for choice in field.choices}
    by_number = {str(number): choice for number, choice in enumerate(field.choices, 1)}
    choice = (by_label | by_number).get(word.strip().casefold())
    if choice is None:
        raise ToolchatError(f"Give a number from 1 to {len(field.choices)}.")
    return choice.value


async def _read_typed() -> bytes:
    """Raise EOFError for Ctrl+D. Unlike a thread's read, this takes no line once cancelled."""
    # The event loop cannot do the waiting, since macOS's kqueue refuses /dev/tty.
    while not await asyncio.to_thread(wait_for_input, 0, _WAIT_SECONDS):
        pass
    typed = os.read(0, _READ_BYTES)
    if not typed:
        raise EOFError
    return typed


@contextmanager
def _echoing(is_echoed: bool) -> Iterator[None]:
    import termios

    before = termios.tcgetattr(0)
    during = list(before)
    if not is_echoed:
        during[3] = before[3] & ~termios.ECHO | termios.ECHONL
    termios.tcsetattr(0, termios.TCSANOW, during)
    try:
        yield
    finally:
        termios.tcsetattr(0, termios.TCSANOW, before)
