"""The log file, which keeps the tracebacks of toolchat's own faults."""

import os
import sys
import time
import traceback

from toolchat import __version__
from toolchat.util.folders import Folders
from toolchat.util.masking import Masker
from toolchat.util.text import head_and_tail, one_line, visible

MAX_FILE_BYTES = 1_000_000
MAX_ENTRY_CHARS = 50_000


class ErrorLog:
    """Appends masked tracebacks to one file, and keeps one older file beside it."""

    def __init__(self, folders: Folders, masker: Masker) -> None:
        self.path = folders.data / "toolchat.log"
        self._folders = folders
        self._masker = masker

    def report(self, error: BaseException) -> str:
        """Log an unexpected error, and return the sentences that tell the user about it.

        This blocks for one small write.
        """
        # Masking comes before cutting, which could leave half a key unrecognised.
        summary = one_line(self._masker.mask(f"{type(error).__name__}: {error}"), 200)
        message = f"There was an internal error ({summary.removesuffix(':')})."
        try:
            self._append("".join(traceback.format_exception(error)))
        except OSError as failure:
            return f"{message} Its traceback could not be logged: {failure}."
        return f"{message} Its traceback is in {self._folders.abbreviate(self.path)}."

    def _append(self, text: str) -> None:
        heading = (
            f"{time.strftime('%Y-%m-%d %H:%M:%S')} toolchat {__version__}, "
            f"Python {sys.version.split()[0]} on {sys.platform}, process {os.getpid()}"
        )
        body = head_and_tail(visible(self._masker.mask(text)), MAX_ENTRY_CHARS)
        entry = f"{heading}\n{body}\n".encode()

        # The handlers of `logging` would print their own failures to the terminal, over the UI.
        self._folders.ensure_data()
        if self.path.exists() and self.path.stat().st_size + len(entry) > MAX_FILE_BYTES:
            self.path.replace(self.path.with_suffix(".log.1"))
        with self.path.open("ab") as file:
            file.write(entry)
