"""What a session remembers of how it was started, and of what was changed in it since."""

import json
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any, Literal

from toolchat.config.mcp.inline import InlineServer
from toolchat.config.options import Options
from toolchat.config.schema import Api
from toolchat.config.set_fields import SetField

# These belong to one server, so another `--profile` or `--base-url` drops them together.
SERVER_OPTIONS = (
    "profile",
    "base_url",
    "model",
    "api",
    "strict",
    "effort",
    "set_fields",
    "no_stream",
)

# Only these go into an export, and come out of one. They start no code and choose no server.
PORTABLE_FIELDS = ("no_builtin", "system", "deny", "ask", "switched_off")


@dataclass(frozen=True, kw_only=True)
class Setup:
    """To have an option remembered, add its field of `Options` here, with the same default.

    These names are in the store, so they never change. Every path is absolute.
    """

    profile: str | None = None
    base_url: str | None = None
    model: str | None = None
    api: Api | None = None
    strict: bool | None = None
    effort: str | None = None
    set_fields: tuple[SetField, ...] = ()
    no_stream: bool = False
    no_builtin: bool = False
    tools: tuple[Path, ...] = ()
    mcp: tuple[Path | InlineServer, ...] = ()
    python: Path | None = None
    env_file: Path | None = None
    stubs: Path | None = None
    system: str | None = None
    deny: tuple[str, ...] = ()
    ask: Literal["all"] | None = None

    mcp_folder: Path | None = None
    """The servers of `mcp` started in this folder."""
    switched_off: tuple[str, ...] = ()
    """These tools and namespaces were switched off in the chat."""
    address: str = ""
    """This is the base URL that the profile led to, with any key masked."""
    origin: Literal["own", "imported", "damaged"] = "own"

    @classmethod
    def from_options(cls, options: Options) -> "Setup":
        values = {name: getattr(options, name) for name in REMEMBERED_OPTIONS}
        if options.ask != "all":
            values["ask"] = None
        if options.mcp:
            values["mcp_folder"] = options.mcp_folder or options.workspace
        return cls(**values)

    @property
    def has_server(self) -> bool:
        return bool(self.profile or self.base_url)

    def portable(self) -> "Setup":
        return Setup(**{name: getattr(self, name) for name in PORTABLE_FIELDS})

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as plain JSON data."""
        data: dict[str, Any] = json.loads(json.dumps(asdict(self), default=str))
        return data


_OPTION_NAMES = {each.name for each in fields(Options)} - {"mcp_folder"}  # Nobody types it.
REMEMBERED_OPTIONS = tuple(each.name for each in fields(Setup) if each.name in _OPTION_NAMES)
