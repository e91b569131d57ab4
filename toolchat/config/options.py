"""What the command line asked for."""

from dataclasses import dataclass, field
from pathlib import Path

from toolchat.config.mcp.inline import InlineServer
from toolchat.config.schema import Api, AskLevel
from toolchat.config.server import ServerChoice
from toolchat.config.set_fields import SetField, drop_replaced
from toolchat.core.controls import ToolChoice, ToolControls, split_tool_names


@dataclass(frozen=True, kw_only=True)
class Options:
    """Each field is an option of `docs/commands.md`, and has its default if it was not given."""

    profile: str | None = None
    base_url: str | None = None
    model: str | None = None
    api: Api | None = None
    strict: bool | None = None
    effort: str | None = None
    set_fields: tuple[SetField, ...] = ()
    no_stream: bool = False
    system: str | None = None
    workspace: Path = field(default_factory=Path.cwd)
    tools: tuple[Path, ...] = ()
    """Each is written as `ToolSource.parse` reads it."""
    python: Path | None = None
    env_file: Path | None = None
    stubs: Path | None = None
    request: Path | None = None
    no_builtin: bool = False
    mcp: tuple[Path | InlineServer, ...] = ()
    mcp_folder: Path | None = None
    """A resumed session's servers start here, where their relative commands were meant to."""
    no_servers: bool = False
    """`tools serve` sets this, since a workspace's MCP file may well name that very command."""
    no_declared: bool = False
    """`tools serve` sets this too, since a tool with no code has nothing to serve."""
    ask: AskLevel | None = None
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    tool_choice: str | None = None
    allowed_tools: str | None = None
    no_parallel: bool = False
    continue_latest: bool = False
    resume: str | None = None
    forget: tuple[str, ...] = ()
    from_variables: frozenset[str] = field(default=frozenset(), compare=False)
    """These fields were not typed, but taken from variables such as TOOLCHAT_MODEL."""

    @property
    def names_server(self) -> bool:
        """The user has typed `--profile` or `--base-url`."""
        given = {name for name in ("profile", "base_url") if getattr(self, name) is not None}
        return bool(given - self.from_variables)

    @property
    def server_choice(self) -> ServerChoice:
        return ServerChoice(
            profile=self.profile,
            base_url=self.base_url,
            model=self.model,
            api=self.api,
            strict=self.strict,
            effort=self.effort,
            set_fields=drop_replaced(self.set_fields),
        )

    @property
    def tool_controls(self) -> ToolControls:
        allowed = None
        if self.allowed_tools is not None:
            allowed = split_tool_names(self.allowed_tools)
        return ToolControls(
            choice=ToolChoice.parse(self.tool_choice or "auto"),
            allowed=allowed,
            parallel=False if self.no_parallel else None,
        )


@dataclass(frozen=True)
class Resumption:
    """How another toolchat opens a chat as it was left."""

    options: Options
    """These name the session and its workspace, and a server only if it has to be given again."""
