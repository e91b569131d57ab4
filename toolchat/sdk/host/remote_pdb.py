"""pdb for a host, which has no terminal: its output and its commands travel as messages."""

import inspect
import io
import linecache
import opcode
import os
import pdb
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import FrameType, TracebackType
from typing import Any

from toolchat.sdk.host.breakpoints import Breakpoints, Session
from toolchat.sdk.host.imports import is_own_code
from toolchat.sdk.messages import Paused
from toolchat.sdk.protocol import MAX_RESULT_CHARS

SOURCE_LINES_AROUND = 30

_SDK = str(Path(__file__).parents[1])
_SUSPENDING = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


def redirect_pdb(breakpoints: Breakpoints) -> None:
    """Replace pdb's entry points. `breakpoint()` leads there, unless PYTHONBREAKPOINT says not."""

    def set_trace(*, header: str | None = None, **_options: object) -> None:
        frame = sys._getframe(1)  # noqa: SLF001
        session = breakpoints.open_session()
        if session is not None:
            debugger = RemotePdb(session, _find_base(frame))
            if header is not None:
                debugger.message(header)
            debugger.set_trace(frame)

    def post_mortem(t: TracebackType | BaseException | None = None) -> None:
        traceback = t.__traceback__ if isinstance(t, BaseException) else t or sys.exc_info()[2]
        if traceback is None:
            raise ValueError("there is no exception to examine")
        session = breakpoints.open_session()
        if session is not None:
            debugger = RemotePdb(session, traceback.tb_frame)
            debugger.reset()
            debugger.interaction(None, traceback)
            session.close()

    vars(pdb).update(set_trace=set_trace, post_mortem=post_mortem)


def _find_base(frame: FrameType) -> FrameType:
    """Find the outermost frame of the user's code, which is usually the tool's."""
    base = frame
    outer: FrameType | None = frame
    while outer is not None and not outer.f_code.co_filename.startswith(_SDK):
        file = outer.f_code.co_filename
        if not file.startswith("<") and is_own_code(file):
            base = outer
        outer = outer.f_back
    return base


class _Terminal(io.StringIO):
    """pdb's stdin and stdout. What it writes is sent when it asks for a line."""

    def __init__(self, ask: Callable[[str], str]) -> None:
        super().__init__()
        self._ask = ask

    def take_output(self) -> str:
        output = self.getvalue()
        self.seek(0)
        self.truncate()
        return output[-MAX_RESULT_CHARS:]

    def readline(self, size: int = -1, /) -> str:  # type: ignore[override]
        return self._ask(self.take_output()) + "\n"


class RemotePdb(pdb.Pdb):
    """Stops only in the base frame and in what that calls, never in the host's own code."""

    def __init__(self, session: Session, base: FrameType) -> None:
        self._terminal = _Terminal(self._ask)
        # A `.pdbrc` is code, and the model may have written one in the workspace.
        super().__init__(stdin=self._terminal, stdout=self._terminal, nosigint=True, readrc=False)
        self._session = session
        self._base = base

    def _ask(self, written: str) -> str:
        output, newline, prompt = written.rpartition("\n")
        frame, line = self.stack[self.curindex]
        file = frame.f_code.co_filename
        line = line or frame.f_code.co_firstlineno
        first_line = max(1, line - SOURCE_LINES_AROUND)
        lines = linecache.getlines(file, frame.f_globals)
        paused = Paused(
            thread=self._session.thread,
            output=output + newline,
            prompt=prompt,
            file=file,
            line=line,
            function=frame.f_code.co_name,
            source="".join(lines[first_line - 1 : line + SOURCE_LINES_AROUND]),
            first_line=first_line,
        )
        command = self._session.ask(paused)
        if command is not None:
            return command
        self.clear_all_breaks()
        self.commands_defining = False
        return "continue" if prompt.strip("() ") == "Pdb" else ""

    # Where it stops

    def trace_dispatch(self, frame: FrameType, event: str, arg: Any) -> Any:
        if self._session.is_over:
            sys.settrace(None)
            return None
        return super().trace_dispatch(frame, event, arg)

    def stop_here(self, frame: FrameType) -> bool:
        return super().stop_here(frame) and self._is_under_base(frame)

    def _is_under_base(self, frame: FrameType) -> bool:
        outer: FrameType | None = frame
        while outer is not None and not outer.f_code.co_filename.startswith(_SDK):
            if outer is self._base:
                return True
            outer = outer.f_back
        return False

    def dispatch_return(self, frame: FrameType, arg: Any) -> Any:
        tracer = super().dispatch_return(frame, arg)
        if frame is self._base and not _may_resume(frame):
            self._session.close()
        return tracer

    def get_stack(
        self,
        f: FrameType | None,
        t: TracebackType | None,
    ) -> tuple[list[tuple[FrameType, int]], int]:
        stack, index = super().get_stack(f, t)
        frames = [frame for frame, _ in stack]
        start = frames.index(self._base) if self._base in frames else 0
        return stack[start:], index - start

    def format_stack_entry(self, frame_lineno: tuple[FrameType, int], lprefix: str = ": ") -> str:
        """A whole path would take two rows of the dialog."""
        entry = super().format_stack_entry(frame_lineno, lprefix)
        with suppress(OSError):  # The tool may have removed its working folder.
            entry = entry.removeprefix(f"{Path.cwd()}{os.sep}")
        return entry

    # Commands

    def set_continue(self) -> None:
        self._go_on()
        super().set_continue()

    def set_quit(self) -> None:
        self._go_on()
        super().set_quit()

    def _go_on(self) -> None:
        sys.stderr.write(self._terminal.take_output())
        self._session.resume()

    def do_interact(self, arg: str) -> None:
        """This is not available. Type statements at pdb's own prompt."""
        self.error("A plugin has no terminal for that. Type statements at this prompt.")

    def do_run(self, arg: str) -> None:
        """This is not available. Quit, and call the tool again."""
        self.error("A call cannot be restarted. Quit, and call the tool again.")

    do_restart = do_run


def _may_resume(frame: FrameType) -> bool:
    """To a tracer, a coroutine returns at each `await` too."""
    code = frame.f_code
    is_returning = opcode.opname[code.co_code[frame.f_lasti]].startswith("RETURN")
    return bool(code.co_flags & _SUSPENDING) and not is_returning
