"""The messages between toolchat and a plugin host, which travel as lines of JSON.

toolchat numbers each request. The host gives it exactly one reply, or a `Failure`, under the same
number. Before that it sends `Started`, and may send `Queued`, `Progress`, `SecretWanted`,
`UrlWanted`, `Paused` and `Resumed`. Requests can overlap.
"""

import json
from dataclasses import dataclass, field, is_dataclass
from typing import Any, get_args

from toolchat.sdk.api import Preview
from toolchat.sdk.paths import PathFilter
from toolchat.sdk.protocol import MAX_PROGRESS_CHARS, Imported, Loaded, ProtocolError, from_plain
from toolchat.sdk.resources import Resources

# A message that belongs to no request has this number.
NO_REQUEST = -1
# A host exits with this status if an exit handler has raised.
HANDLER_FAILED_STATUS = 3

# What toolchat sends.


@dataclass(frozen=True)
class Load:
    """Import a plugin. The reply is `Loaded`."""

    path: str
    namespace: str
    is_alone: bool = False
    """The user has named this one file, which is in no plugin folder and may be in a package."""
    functions: list[str] = field(default_factory=list)
    """Just these are its tools, whether `@tool` has marked them or not."""
    is_shipped: bool = False
    """It is toolchat's own, and needs nothing of what a developer's plugin is given."""


@dataclass(frozen=True)
class Validate:
    """Check a call's arguments, and run nothing. The reply is `Validated`."""

    tool: str
    arguments: str
    """They are JSON text, in which a number has all its digits."""


@dataclass(frozen=True, kw_only=True)
class Invocation:
    """A validated call, and what its `Context` is made from."""

    tool: str
    arguments: str
    """They are JSON text, in which a number has all its digits."""
    resources: Resources
    """These were judged. The host refuses the call if its arguments now lead elsewhere."""
    settings: dict[str, Any]
    result_chars: int
    sandbox: list[str]
    denied_paths: list[PathFilter]
    withheld_variables: list[str]


@dataclass(frozen=True)
class ShowPreview:
    """Call a tool's preview function. The reply is a `Preview`."""

    invocation: Invocation


@dataclass(frozen=True)
class Run:
    """Call a tool. The reply is `Returned`."""

    invocation: Invocation


@dataclass(frozen=True)
class SecretFound:
    value: str


@dataclass(frozen=True)
class UrlPermitted:
    """The rules let the call go on to the address that it asked about."""


@dataclass(frozen=True)
class Shutdown:
    """Stop all work, run the exit handlers, end all that the plugins have started, and exit."""


@dataclass(frozen=True)
class PdbCommand:
    """This answers `Paused`. With no line, there is nobody to ask, and the code goes on."""

    thread: int
    line: str | None


@dataclass(frozen=True)
class Ping:
    """The host sends this back, unless a tool keeps it from serving any other."""


# What a host sends.


@dataclass(frozen=True)
class Started:
    """Work on a request has begun, in the thread with this native id."""

    thread: int


@dataclass(frozen=True)
class Queued:
    """A request needs the main thread, and waits until that is free."""


@dataclass(frozen=True, kw_only=True)
class Paused:
    """pdb waits for a command in a thread. The other fields are those of toolchat's `Pause`."""

    thread: int
    output: str
    prompt: str
    file: str
    line: int
    function: str
    source: str
    first_line: int


@dataclass(frozen=True)
class Resumed:
    """A thread that had paused is no longer being stepped through."""

    thread: int


@dataclass(frozen=True)
class Exiting:
    """After `Shutdown`, the main thread is free and starts on the exit handlers."""


@dataclass(frozen=True)
class Validated:
    """The fields are those of toolchat's `ValidatedCall`."""

    canonical_arguments: str
    resources: Resources
    chosen_arguments: str | None = None


@dataclass(frozen=True)
class Attachment:
    """An image or a document that a tool returned."""

    media_type: str
    base64: str
    name: str


@dataclass(frozen=True)
class Returned:
    text: str
    attachments: list[Attachment]
    outcome: str = ""


@dataclass(frozen=True)
class Progress:
    text: str
    lines_above: int = 0

    def shortened(self) -> "Progress":
        """Keep only as much of the end as may be shown, and count the lines that go."""
        start = max(0, len(self.text) - MAX_PROGRESS_CHARS)
        lines_above = max(0, self.lines_above) + self.text.count("\n", 0, start)
        return Progress(self.text[start:], lines_above)


@dataclass(frozen=True)
class SecretWanted:
    """A tool waits for a secret. toolchat answers with `SecretFound` or a `Failure`."""

    namespace: str
    name: str


@dataclass(frozen=True)
class UrlWanted:
    """A tool was led to another address. toolchat answers with `UrlPermitted` or a `Failure`."""

    url: str


@dataclass(frozen=True)
class Failure:
    """What was asked for cannot be had. A failure that the tool expected has no traceback."""

    message: str
    traceback: str = ""
    outcome: str = ""
    advice: str = ""
    """This is for the developer, and the model never reads it."""


Request = Load | Validate | ShowPreview | Run
Reply = Loaded | Validated | Preview | Returned
Question = SecretWanted | UrlWanted
Answer = SecretFound | UrlPermitted | Failure
Report = Started | Queued | Progress | Imported | Exiting
Debugging = Paused | PdbCommand | Resumed
Message = Request | Reply | Question | Answer | Report | Debugging | Ping | Shutdown

_MESSAGE_TYPES = {each.__name__: each for each in get_args(Message)}


@dataclass(frozen=True)
class Envelope:
    """A message, with the number of the request that it belongs to."""

    request_id: int
    message: Message

    def encode(self) -> bytes:
        """Write one line. It is ASCII, so that even half a surrogate pair gets through."""
        data = {"id": self.request_id, "type": type(self.message).__name__, "body": self.message}
        return json.dumps(data, default=_to_plain).encode() + b"\n"

    @classmethod
    def decode(cls, line: bytes | bytearray) -> "Envelope":
        """Read one line, or raise ProtocolError unless every field has its declared type."""
        try:
            data = json.loads(line)
        except (ValueError, RecursionError):
            raise ProtocolError("it is not JSON") from None
        match data:
            case {"id": int(request_id), "type": str(name), "body": body} if name in _MESSAGE_TYPES:
                try:
                    return cls(request_id, from_plain(_MESSAGE_TYPES[name], body, name))
                except ProtocolError as error:
                    raise ProtocolError(str(error), request_id) from None
        raise ProtocolError("it is not a message")


def _to_plain(value: object) -> object:
    if is_dataclass(value):
        return vars(value)
    # Settings come from TOML, which has dates and times.
    return str(value)
