"""What toolchat and the local server's process tell each other, as one line of JSON each."""

import json
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class ServeRequest:
    """toolchat sends this once. It goes over stdin, since anyone can read a command line."""

    model: str
    context_window: int
    key: str
    cache_folder: str


@dataclass(frozen=True)
class Report:
    """The process sends any number of `progress` reports, and then one of the others."""

    kind: Literal["progress", "listening", "failed"]
    text: str
    """The text is the server's address if it is listening, and otherwise words for the user."""


def encode_line(message: ServeRequest | Report) -> bytes:
    return json.dumps(vars(message)).encode() + b"\n"
