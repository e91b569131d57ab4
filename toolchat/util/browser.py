"""Opens an address in the user's browser."""

import subprocess
import sys
from collections.abc import Mapping
from concurrent.futures import Future

from toolchat.util.threads import start_daemon

_OPEN = "import sys, webbrowser; sys.exit(not webbrowser.open(sys.argv[1]))"


def open_in_browser(address: str, variables: Mapping[str, str]) -> Future[bool]:
    """Return at once. The future tells whether a browser took it, with some only once they end."""
    return start_daemon(lambda: _open(address, variables))


def _open(address: str, variables: Mapping[str, str]) -> bool:
    # In a process of its own with no TERM, no browser prints over the chat or takes the terminal.
    try:
        status = subprocess.call(
            [sys.executable, "-I", "-S", "-c", _OPEN, address],
            env={name: value for name, value in variables.items() if name != "TERM"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    except OSError:
        return False
    return status == 0
