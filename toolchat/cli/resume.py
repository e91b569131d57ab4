"""Writes the command that opens a session again."""

import shlex
from pathlib import Path

from toolchat.config.options import Resumption
from toolchat.config.setup import SERVER_OPTIONS
from toolchat.config.setup_text import write_option
from toolchat.util.masking import Masker
from toolchat.util.text import visible
from toolchat.util.urls import split_query


def write_resume_command(resumption: Resumption, masker: Masker, folder: Path) -> str:
    """Write `toolchat --resume ID`, and whatever the session cannot bring back by itself."""
    options = resumption.options
    words = ["toolchat", "--resume", str(options.resume)]
    if options.workspace != folder:
        words += write_option("workspace", options.workspace)
    for name in SERVER_OPTIONS:
        value = getattr(options, name)
        if name == "base_url" and value and split_query(value)[1]:
            value = "URL"  # Some servers take their key in the query.
        words += write_option(name, value)
    return visible(shlex.join(map(masker.mask, words)))
