"""Writes tools' definitions for use outside toolchat. Nothing is sent."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from toolchat.config.profiles import GENERIC
from toolchat.config.schema import Profile
from toolchat.config.server import Server
from toolchat.config.settings import Settings
from toolchat.core.tools import Json, ToolSpec
from toolchat.dialects import DIALECTS, dialect_for
from toolchat.dialects.writing.mcp_definition import define_for_mcp
from toolchat.dialects.writing.request import Request
from toolchat.engine.selection import MAX_IN_A_REQUEST
from toolchat.engine.toolbox import Toolbox

MCP = "mcp"


@dataclass(frozen=True)
class Export:
    """Every tool in one format, with none deferred and none of toolchat's helpers."""

    format: str
    specs: Sequence[ToolSpec]
    definitions: list[Json]
    remarks: list[str] = field(default_factory=list)
    """Each is a sentence on something that may surprise whoever uses the definitions."""


def find_profile(settings: Settings) -> Profile:
    """Return the chosen server's profile. With no server, options such as `--strict` still hold."""
    if settings.server is not None:
        return settings.server.profile
    options = settings.options
    choice = options.server_choice
    server = Server(GENERIC, Profile(stream=not options.no_stream), choice)
    return server.with_model(choice.model or "").profile


def export_tools(toolbox: Toolbox, profile: Profile, format_name: str | None) -> Export:
    """Export what has loaded, for MCP or for an API. The default is the profile's own API."""
    if format_name == MCP:
        specs = toolbox.specs
        return Export(MCP, specs, [define_for_mcp(spec) for spec in specs])

    dialect = dialect_for(profile).native if format_name is None else DIALECTS[format_name]
    request = Request(
        profile=replace(profile, api=dialect.name),
        tools=toolbox.enabled_for(profile),
        namespace_descriptions=toolbox.namespace_descriptions,
    )
    definitions = dialect.build_body(request).get(dialect.tools_field, [])

    remarks = [
        f"{each.spec.name} is without strict: {each.lax_reason}."
        for each in dialect.define_tools(request)
        if each.lax_reason is not None and not each.spec.is_declared_as(each.content)
    ]
    if len(request.tools) > MAX_IN_A_REQUEST:
        remarks.append(f"Some servers refuse more than {MAX_IN_A_REQUEST} tools in one request.")
    return Export(dialect.name, request.tools, definitions, remarks)
