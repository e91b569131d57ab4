"""Textual's driver for Linux and macOS, made to survive bad input and the terminal's end."""

import codecs
import os
import select
import signal
import sys
import termios
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, TextIO, cast

from textual.drivers.linux_driver import LinuxDriver
from textual.message import Message

from toolchat.ui.kitty import KeyParser, ask_for_alternate_keys
from toolchat.util.lifetime import signals
from toolchat.util.lifetime.watcher import Watcher

_READ_BYTES = 4096
_TICK_SECONDS = 0.1

_MOUSE_OFF = "\x1b[?1000l\x1b[?1003l\x1b[?1015l\x1b[?1006l\x1b[?1016l"
_PASTE_FOCUS_AND_RESIZE_REPORTS_OFF = "\x1b[?2004l\x1b[?1004l\x1b[?2048l"
_FRAME_END_AND_PLAIN_KEYS = "\x1b[?2026l\x1b[<u"
_MAIN_SCREEN_WITH_WRAP_AND_CURSOR = "\x1b[0m\x1b[?1049l\x1b[?7h\x1b[?25h"
_RESET = (
    _MOUSE_OFF
    + _PASTE_FOCUS_AND_RESIZE_REPORTS_OFF
    + _FRAME_END_AND_PLAIN_KEYS
    + _MAIN_SCREEN_WITH_WRAP_AND_CURSOR
)


class _ForgivingOutput:
    """An error would end Textual's writing thread, and the app would wait for it for ever."""

    def __init__(self, file: TextIO) -> None:
        self._file = file

    def write(self, text: str) -> None:
        with suppress(OSError):
            self._file.write(text)

    def flush(self) -> None:
        with suppress(OSError):
            self._file.flush()

    def fileno(self) -> int:
        return self._file.fileno()


def _is_ending() -> bool:
    return signals.exit_status() is not None


class TerminalDriver(LinuxDriver):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        self._stop_disposition = signal.getsignal(signal.SIGTSTP)
        super().__init__(*arguments, **options)
        assert sys.__stderr__ is not None
        self._output = _ForgivingOutput(sys.__stderr__)
        self._file = cast(Any, self._output)
        self._watcher: Watcher | None = None
        self._release_job_signals()

    @property
    def _has_terminal(self) -> bool:
        return self._writer_thread is not None and self._writer_thread.is_alive()

    # Job control

    @property
    def has_job_control(self) -> bool:
        """A shell that can resume a job gives it a process group, and lets it be stopped."""
        return self._stop_disposition != signal.SIG_IGN and os.getpgrp() != os.getsid(0)

    def stop_job(self) -> None:
        """Give the terminal back to the shell. This blocks until the job is in front again."""
        if not self._has_terminal:
            return
        with self._app.suspend():
            # As from the terminal, a wrapper such as `uv run` stops too. Unlike SIGSTOP, this
            # signal is dropped if no shell is left to undo it.
            os.killpg(os.getpgrp(), signal.SIGTSTP)
            while self._is_in_background:
                # `bg` has woken the job, or `kill` has, whose signal takes a moment to be handled.
                time.sleep(_TICK_SECONDS)
                if _is_ending():
                    break
                if self._is_in_background:
                    os.killpg(os.getpgrp(), signal.SIGTSTP)

    def _take_terminal_again(self) -> None:
        """After a stop that could not be caught, the shell has drawn and set its own modes."""
        if self._has_terminal and not _is_ending():
            with self._app.suspend():
                pass

    @property
    def _is_in_background(self) -> bool:
        try:
            return os.tcgetpgrp(self.fileno) != os.getpgrp()
        except OSError:  # The terminal is gone, or is not this session's.
            return False

    def _catch_job_signals(self) -> None:
        """Textual's own handlers work in the middle of any code, and stop where nothing resumes."""
        call_soon = self._loop.call_soon_threadsafe
        signal.signal(signal.SIGCONT, lambda *_: call_soon(self._take_terminal_again))
        if self.has_job_control:
            signal.signal(signal.SIGTSTP, lambda *_: call_soon(self.stop_job))

    def _release_job_signals(self) -> None:
        signal.signal(signal.SIGCONT, signal.SIG_DFL)
        signal.signal(signal.SIGTSTP, self._stop_disposition)

    # The terminal's modes

    def start_application_mode(self) -> None:
        # A stopped job that is killed has to end without the terminal.
        if self._is_in_background and _is_ending():
            return
        self._catch_job_signals()
        if self._watcher is None:
            with suppress(termios.error):  # The terminal is gone.
                modes = termios.tcgetattr(self.fileno)[:4]
                self._watcher = Watcher.to_restore(self._output.fileno(), modes, _RESET)
        super().start_application_mode()  # type: ignore[no-untyped-call]

    def stop_application_mode(self) -> None:
        self._release_job_signals()
        if self._has_terminal:
            super().stop_application_mode()
        if self._watcher is not None:
            self._watcher.dismiss()
            self._watcher = None

    def disable_input(self) -> None:
        if self._has_terminal:
            super().disable_input()

    def write(self, data: str) -> None:
        # If the terminal went while the editor had it, Textual has started no thread to write.
        if self._has_terminal:
            super().write(ask_for_alternate_keys(data))

    def run_input_thread(self) -> None:
        """Textual's own raises on a byte that is not UTF-8, and spins once the terminal is gone."""
        parser = KeyParser(self._debug)
        decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        while not self.exit_event.is_set():
            is_readable, _, _ = select.select([self.fileno], [], [], _TICK_SECONDS)
            if is_readable:
                data = self._read()
                if not data:
                    # The signal itself may be ignored, or go only to the shell.
                    self._loop.call_soon_threadsafe(signals.stop_as_for, signal.SIGHUP)
                    return
                text = decoder.decode(data)
                if text:  # The parser takes an empty text for the end.
                    self._process_all(parser.feed(text))
            self._process_all(parser.tick())

    def _read(self) -> bytes:
        try:
            return os.read(self.fileno, _READ_BYTES)
        except OSError:
            return b""

    def _process_all(self, messages: Iterable[Message]) -> None:
        for message in messages:
            self.process_message(message)
