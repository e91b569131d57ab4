"""The web pages to which a server sends the user. toolchat itself never fetches one."""

import subprocess
import sys
from collections.abc import Mapping

from pydantic import AnyHttpUrl, ValidationError

from toolchat.core.forms import Visit
from toolchat.dialects.forms.fields import FormError

MAX_URL_CHARS = 8000

_OPEN = "import sys, webbrowser; sys.exit(not webbrowser.open(sys.argv[1]))"


def read_visit(url: str) -> Visit:
    """Read an address by a browser's rules, so that the host shown is the one that is reached."""
    if len(url) > MAX_URL_CHARS:
        raise FormError(f"its address is longer than {MAX_URL_CHARS:,} characters")
    try:
        parsed = AnyHttpUrl(url)
    except ValidationError:
        raise FormError("its address is not a valid http or https one") from None
    return Visit(str(parsed), parsed.host or "")


def open_browser(visit: Visit, variables: Mapping[str, str]) -> bool:
    """Tell whether a browser took the address. This blocks, with some browsers until they end."""
    # In a process of its own with no TERM, no browser prints over the chat or takes the terminal.
    try:
        status = subprocess.call(
            [sys.executable, "-I", "-c", _OPEN, visit.url],
            env={name: value for name, value in variables.items() if name != "TERM"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    except OSError:
        return False
    return status == 0
