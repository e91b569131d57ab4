"""Writes tools and the choice among them, for Messages."""

from dataclasses import dataclass

from toolchat.config.schema import Profile
from toolchat.core.history import Round
from toolchat.core.tools import Json, ToolSpec
from toolchat.dialects.base import ToolDefinition
from toolchat.dialects.messages.strict import StrictPlan, plan_strict
from toolchat.dialects.writing.definitions import describe_function, fit_parameters
from toolchat.dialects.writing.request import Request, ask_for_call

_SEARCH_TOOL = {"type": "tool_search_tool_bm25_20251119", "name": "tool_search_tool_bm25"}


@dataclass(frozen=True)
class _Definition(ToolDefinition):
    plan: StrictPlan

    @property
    def lax_reason(self) -> str | None:
        return self.plan.lax_reasons.get(self.spec.name)


def define_tools(request: Request) -> list[ToolDefinition]:
    plan = plan_strict(request)
    profile = request.profile
    return [
        _Definition(spec, profile, _write_tool(spec, profile, plan), plan) for spec in request.tools
    ]


def write_tools(request: Request) -> list[Json]:
    plan = plan_strict(request)
    tools = []
    for spec in request.tools:
        tool = _write_tool(spec, request.profile, plan)
        if spec.name in request.deferred:
            tool["defer_loading"] = True
        tools.append(tool)
    if request.deferred:
        tools.append(_SEARCH_TOOL)
    return tools


def _write_tool(spec: ToolSpec, profile: Profile, plan: StrictPlan) -> Json:
    if spec.declaration and spec.declaration.is_in("messages"):
        return spec.declaration.content
    tool: Json = {
        "name": spec.sent_name,
        "description": describe_function(spec),
        "input_schema": fit_parameters(spec, profile),
    }
    if spec.name in plan.schemas:
        tool["input_schema"] = plan.schemas[spec.name]
        tool["strict"] = True
    # Without this, the server holds each argument back until it is whole.
    if profile.live_arguments and profile.stream:
        tool["eager_input_streaming"] = True
    return tool


def write_tool_choice(request: Request) -> Json | None:
    """Return None if the choice is the default, or the server takes none."""
    if not request.profile.tool_choice:
        return None
    if request.controls.choice.mode == "none":
        return {"type": "none"}

    choice = _write_forced_choice(request)
    if request.controls.parallel is False:
        return (choice or {"type": "auto"}) | {"disable_parallel_tool_use": True}
    return choice


def _write_forced_choice(request: Request) -> Json | None:
    if request.controls.choice.mode != "required" or not request.profile.forced_choice:
        return None
    if request.forced_tool is None:
        return {"type": "any"}
    return {"type": "tool", "name": request.forced_tool.sent_name}


def write_instruction(request: Request) -> str | None:
    """Ask in words for the call that `tool_choice` would force, if the model refuses that."""
    is_forced = request.controls.choice.mode == "required" and bool(request.tools)
    can_force = request.profile.tool_choice and request.profile.forced_choice
    if not is_forced or can_force:
        return None
    match request.entries:
        case [*_, Round(reply=reply)] if reply.paused:  # Words would end the paused reply.
            return None
    return ask_for_call(request)
