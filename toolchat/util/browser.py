"""Opens an address in the user's browser."""

import subprocess
from collections.abc import Mapping
from functools import partial

from toolchat.util.platform import isolated_module_command
from toolchat.util.threads import start_daemon


def open_in_browser(address: str, variables: Mapping[str, str]) -> None:
    """Return at once. The browser gets no terminal, and may outlive toolchat."""
    # Without TERM, `webbrowser` does not fall back on one such as lynx.
    child_variables = {name: value for name, value in variables.items() if name != "TERM"}
    run = partial(
        subprocess.run,
        [*isolated_module_command("webbrowser"), address],
        env=child_variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    start_daemon(run)
