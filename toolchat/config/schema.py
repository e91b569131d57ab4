"""The shape of the config files. `docs/configuration.md` explains each key.

These are plain dataclasses, so that pydantic is loaded only for a file that may have a mistake.
"""

from dataclasses import dataclass, field
from typing import Any, Literal

from toolchat.sdk.api import Effect

Api = Literal["chat", "responses", "messages", "text"]
AskLevel = Literal["all", "changes", "irreversible"]
Theme = Literal["dark", "light"]


class NoUnknownKeys:
    """Makes pydantic refuse a key that the dataclass does not have."""

    __pydantic_config__ = {"extra": "forbid"}


@dataclass(frozen=True, kw_only=True)
class Profile(NoUnknownKeys):
    """A server and what it supports. The defaults are what any compatible server accepts."""

    extends: str = ""
    base_url: str = ""
    model: str = ""
    api: Api = "chat"
    key_env: str = ""
    embedded: bool = False
    headers: dict[str, str] = field(default_factory=dict)
    timeout: float = 600

    # These say which tool features the server has.
    strict: bool = False
    namespaces: bool = False
    tool_search: bool = False
    custom_tools: bool = False
    allowed_tools: bool = False
    tool_choice: bool = True
    parallel: bool | None = None
    images: bool = True
    files: bool = False
    stream_usage: bool = True

    # These say how its requests must be written.
    stream: bool = True
    reasoning: bool = False
    reasoning_effort: str = ""
    chat_reasoning_effort: str = ""
    reasoning_on_every_message: bool = False
    resend_reasoning: bool = True
    stand_in_signature: str = ""
    short_ids: bool = False
    null_content: bool = True
    extra_body: dict[str, Any] = field(default_factory=dict)

    # Only the Messages API reads these.
    max_tokens: int = 8192
    forced_choice: bool = True
    live_arguments: bool = True
    cache_marks: bool = True
    drop_stale_thinking: bool = False

    # These describe the model.
    prices: str = ""
    context_window: int = 0
    shipped_tools: list[str] = field(default_factory=list)
    example_turns: bool = False
    paging: bool | None = None
    """The model gets `result_read`. With None, it does so beside the shipped tools."""
    models: dict[str, dict[str, Any]] = field(default_factory=dict)
    """These overrides apply, in order, to the models whose names match their patterns."""


@dataclass(frozen=True)
class Limits(NoUnknownKeys):
    """How much one result, and one turn, may cost."""

    result_chars: int = 4000
    turn_chars: int = 24000
    calls: int = 16


@dataclass(frozen=True, kw_only=True)
class OAuthClient(NoUnknownKeys):
    """How to sign in to an MCP server that does not register clients."""

    client_id: str = ""
    client_secret: str = field(default="", repr=False)
    scopes: list[str] = field(default_factory=list)
    callback_port: int = 0
    """A client that was registered by hand may have a fixed port in its redirect address."""


@dataclass(frozen=True, kw_only=True)
class McpServer(NoUnknownKeys):
    """How to start or reach one MCP server."""

    type: Literal["", "stdio", "http", "sse"] = ""
    """With no type, an address is tried as streamable HTTP, and then as SSE."""
    protocol: Literal["auto", "legacy"] = "auto"
    """With `legacy`, the 2026 protocol is not tried. A tool that uses `ctx.elicit()` needs that."""
    command: str = ""
    args: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    cwd: str = ""
    url: str = ""
    headers: dict[str, str] = field(default_factory=dict)
    oauth: OAuthClient = OAuthClient()
    description: str = ""
    enabled_tools: list[str] | None = None
    disabled_tools: list[str] = field(default_factory=list)
    start_timeout: float = 60
    effects: dict[str, Effect] = field(default_factory=dict)
    timeout: float = 120
    disabled: bool = False

    def __post_init__(self) -> None:
        if not self.disabled and bool(self.command) == bool(self.url):
            raise ValueError("a server needs either command or url")


@dataclass(frozen=True, kw_only=True)
class UnusableServer:
    """An entry that cannot be started, such as one with a mistake or an unfilled placeholder."""

    origin: str
    problem: str


@dataclass(frozen=True, kw_only=True)
class CommonConfig(NoUnknownKeys):
    """What both a project's config and the user's may set."""

    allow: list[str] = field(default_factory=list)
    deny: list[str] = field(default_factory=list)
    mcp: dict[str, McpServer | UnusableServer] = field(default_factory=dict)
    settings: dict[str, dict[str, Any]] = field(default_factory=dict)
    system: str = ""


@dataclass(frozen=True, kw_only=True)
class ProjectConfig(CommonConfig):
    """What a workspace's `.toolchat/config.toml` may set."""

    tools: str | list[str] = field(default_factory=list)
    python: str = ""
    env_file: str = ""

    @property
    def tool_paths(self) -> list[str]:
        return [self.tools] if isinstance(self.tools, str) else self.tools


@dataclass(frozen=True, kw_only=True)
class Config(CommonConfig):
    """What the user's own `config.toml` may set."""

    profile: str = ""
    ask: AskLevel = "changes"
    theme: Theme | None = None
    bell: bool = True
    sandbox_read: list[str] = field(default_factory=list)
    sandbox_env: list[str] = field(default_factory=list)
    limits: Limits = Limits()
    profiles: dict[str, Profile] = field(default_factory=dict)
