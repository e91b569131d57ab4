"""The shape of the configuration. Plain dataclasses, so that pydantic loads only when there is a file."""

from dataclasses import dataclass, field
from typing import Any, Literal

Api = Literal["chat", "responses", "text"]
AskLevel = Literal["all", "changes", "irreversible"]
EffectName = Literal["read", "write", "irreversible"]


class Closed:
    """An unknown key is an error."""

    __pydantic_config__ = {"extra": "forbid"}


@dataclass(frozen=True, kw_only=True)
class Profile(Closed):
    """A server and what it supports. The defaults are what any compatible server accepts."""

    extends: str = ""
    base_url: str = ""
    model: str = ""
    api: Api = "chat"
    key_env: str = ""
    embedded: bool = False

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

    reasoning: bool = False
    reasoning_effort: str = ""
    chat_reasoning_effort: str = ""
    reasoning_on_every_message: bool = False
    short_ids: bool = False
    null_content: bool = True
    extra_body: dict[str, Any] = field(default_factory=dict)

    prices: str = ""
    context_window: int = 0
    shipped_tools: list[str] = field(default_factory=list)
    example_turns: bool = False
    models: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Overrides for the models whose names match a pattern, applied in order."""


@dataclass(frozen=True)
class Limits(Closed):
    result_chars: int = 4000
    turn_chars: int = 24000
    calls: int = 16

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value < 1:
                raise ValueError(f"{name} must be at least 1")


@dataclass(frozen=True, kw_only=True)
class McpServer(Closed):
    command: str = ""
    args: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    cwd: str = ""
    url: str = ""
    headers: dict[str, str] = field(default_factory=dict)
    description: str = ""
    effects: dict[str, EffectName] = field(default_factory=dict)
    timeout: float = 120
    disabled: bool = False

    def __post_init__(self) -> None:
        if bool(self.command) == bool(self.url):
            raise ValueError("a server needs either command or url")


@dataclass(frozen=True, kw_only=True)
class ProjectConfig(Closed):
    """What a workspace's `.toolchat/config.toml` may set."""

    allow: list[str] = field(default_factory=list)
    deny: list[str] = field(default_factory=list)
    mcp: dict[str, McpServer] = field(default_factory=dict)
    settings: dict[str, dict[str, Any]] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Config(ProjectConfig):
    profile: str = ""
    ask: AskLevel = "changes"
    system: str = ""
    theme: Literal["dark", "light"] = "dark"
    bell: bool = True
    sandbox_read: list[str] = field(default_factory=list)
    limits: Limits = Limits()
    profiles: dict[str, Profile] = field(default_factory=dict)
