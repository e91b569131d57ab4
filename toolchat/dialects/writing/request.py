"""What a request asks for, in no API's format."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from toolchat.config.schema import Profile
from toolchat.config.set_fields import apply_extra_body
from toolchat.core import events as ev
from toolchat.core.controls import ToolControls
from toolchat.core.history import Entry
from toolchat.core.tools import Json, ToolSpec


@dataclass(frozen=True, kw_only=True)
class Request:
    profile: Profile
    origin: str = ""
    """The origin names the API, server and model that the request goes to."""
    system: str = ""
    entries: Sequence[Entry] = ()
    tools: Sequence[ToolSpec] = ()
    deferred: frozenset[str] = frozenset()
    """The server itself is to keep these of `tools` back until they are searched for."""
    namespace_descriptions: Mapping[str, str] = field(default_factory=dict)
    controls: ToolControls = field(default_factory=ToolControls)
    """These are sent as they are: `parallel` is not filled in from the profile, and `allowed` must
    be None unless the dialect can limit tools."""
    keeps_ids: bool = False
    """The entries follow another program's history, so a server gets its own ids back unchanged."""
    is_stored: bool = False
    """The server keeps its replies, and refuses a call whose reasoning does not come back too."""

    @property
    def forced_tool(self) -> ToolSpec | None:
        for spec in self.tools:
            if spec.name == self.controls.choice.tool:
                return spec
        return None

    @property
    def allowed_tools(self) -> list[ToolSpec] | None:
        """The server is to allow only these tools. None means that it is sent no such list."""
        allowed = self.controls.allowed
        if allowed is None or self.controls.choice.mode == "none":
            return None
        return [spec for spec in self.tools if spec.name in allowed]

    def is_origin_of(self, reply: ev.ReplyEnded) -> bool:
        """Say whether the request goes to where a reply came from. Only then may its ids and opaque
        data be sent as they came."""
        return reply.origin == self.origin


def write_control_fields(request: Request, tool_choice: Json | str) -> Json:
    """Write the controls over tool calls, less those that are the default or not supported."""
    fields: Json = {}
    if request.profile.tool_choice and tool_choice != "auto":
        fields["tool_choice"] = tool_choice
    if request.controls.parallel is not None:
        fields["parallel_tool_calls"] = request.controls.parallel
    return fields


def ask_for_call(request: Request) -> str:
    """Put a forced choice in words, for a model that refuses it in `tool_choice`."""
    if request.forced_tool is None:
        return "[Call a tool in your next reply.]"
    return f"[Call the tool {request.forced_tool.sent_name} in your next reply.]"


def finish_body(fields: Json, profile: Profile, history_field: str, history: list[Json]) -> Json:
    """Add the profile's own fields, then the history, so that a request is a prefix of the next."""
    return apply_extra_body(fields, profile.extra_body) | {history_field: history}
