"""Lets a plugin ask for the main thread alone, and tells it when it should."""

import re
from contextlib import suppress
from pathlib import Path
from types import ModuleType

VARIABLE = "TOOLCHAT_SINGLE_THREAD"

# These are the words of sqlite3, Django, greenlet, tkinter and signal.
_WRONG_THREAD = re.compile(
    "objects created in a thread can only be used in that same thread"
    "|[Cc]annot switch to a different thread"
    "|main thread is not in main loop"
    "|only works in main thread"
)


def wants_single_thread(module: ModuleType) -> bool:
    wish = vars(module).get(VARIABLE, False)
    if not isinstance(wish, bool):
        raise TypeError(f"{VARIABLE} must be True or False, not {wish!r}")
    return wish


def may_want_single_thread(plugin: Path) -> bool:
    """Tell from the source, since the import itself has to be on the right thread."""
    file = plugin / "__init__.py" if plugin.is_dir() else plugin
    with suppress(OSError):  # The import will report it.
        return VARIABLE.encode() in file.read_bytes()
    return False


def advise_on_threads(error: BaseException) -> str:
    """Return the remedy if an error, or any that led to it, is about the wrong thread."""
    seen = set()
    cause: BaseException | None = error
    while cause is not None and id(cause) not in seen:
        if any(isinstance(each, str) and _WRONG_THREAD.search(each) for each in cause.args):
            return f"Calls run on several threads. For one, put in the plugin: {VARIABLE} = True"
        seen.add(id(cause))
        cause = cause.__cause__ or cause.__context__
    return ""
