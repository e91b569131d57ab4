"""Waits for the server and the tools, and settles what stays the same for a whole turn."""

import asyncio
from dataclasses import replace

from toolchat.core import events as ev
from toolchat.core.controls import ToolControls
from toolchat.core.errors import ToolchatError
from toolchat.engine.controls import drop_missing, resolve_controls
from toolchat.engine.dispatch import Dispatcher
from toolchat.engine.exchange import Throttle
from toolchat.engine.instructions import read_instructions
from toolchat.engine.model import Model
from toolchat.engine.own_request import OwnRequest
from toolchat.engine.parts import Parts
from toolchat.engine.project import TRUST_COMMAND, list_what_is_off
from toolchat.engine.prompt import build_system_prompt, read_guide
from toolchat.engine.requester import Requester
from toolchat.engine.turn import Turn
from toolchat.providers.connection import Connection


async def prepare_turn(
    dispatcher: Dispatcher,
    connection: Connection,
    controls: ToolControls,
    throttle: Throttle,
    users_prompt: str,
) -> Turn:
    """Prepare a turn whose requests toolchat writes."""
    parts = dispatcher.parts
    await connection.transport()
    await connection.settle_model()
    await parts.toolbox.wait_until_loaded()
    if dispatcher.approver is not None:
        await _remind_of_lapsed_trust(parts)

    system_prompt = build_system_prompt(users_prompt, await _read_guide(parts))

    controls = resolve_controls(controls, parts.toolbox.enabled_for(connection.profile))
    if controls.parallel is None:
        controls = replace(controls, parallel=connection.profile.parallel)
    requester = Requester(
        session=dispatcher.session,
        connection=connection,
        toolbox=parts.toolbox,
        system_prompt=system_prompt,
        instructions=await read_instructions(parts, users_prompt),
        masker=parts.gate.masker,
        throttle=throttle,
    )
    return Turn(requester, dispatcher, connection, controls)


async def prepare_own_turn(
    dispatcher: Dispatcher,
    connection: Connection,
    controls: ToolControls,
    throttle: Throttle,
    own: OwnRequest,
    *,
    system_prompt: str | None,
    drops_tool_choice: bool,
) -> Turn:
    """Prepare a turn that extends a request of the user's own, which has its tools and prompt."""
    from toolchat.engine.resender import Changes, Resender

    parts = dispatcher.parts
    await connection.transport()
    await parts.toolbox.wait_until_loaded()  # The user can have a real tool answer a call.
    changes = Changes(
        system_prompt=system_prompt,
        no_stream=parts.settings.options.no_stream,
        drops_tool_choice=drops_tool_choice,
    )
    resender = Resender(
        own,
        session=dispatcher.session,
        connection=connection,
        changes=changes,
        masker=parts.gate.masker,
        throttle=throttle,
    )
    return Turn(resender, dispatcher, connection, resolve_controls(controls, own.tools))


async def drop_missing_tools(
    dispatcher: Dispatcher, model: Model, controls: ToolControls
) -> ToolControls:
    """Take the tools that have gone out of the controls, and warn of that."""
    if controls.choice.tool is None and controls.allowed is None:
        return controls
    toolbox = dispatcher.parts.toolbox
    await toolbox.load()
    own = dispatcher.own_request
    tools = toolbox.enabled_for(model.profile) if own is None else own.tools
    controls, warning = drop_missing(controls, tools)
    if warning:
        dispatcher.session.emit(ev.Notice(warning, "warning"))
    return controls


async def _remind_of_lapsed_trust(parts: Parts) -> None:
    """A turn's start withdraws the offer that was made when the file was saved."""
    status = await asyncio.to_thread(parts.trust.read_status)
    if status.was_given and not status.is_trusted:
        lost = list_what_is_off(status)
        text = f"This turn goes without the project's {lost}: a change is not trusted yet."
        parts.events.publish(ev.Notice(text, "warning", TRUST_COMMAND))


async def _read_guide(parts: Parts) -> str:
    guide = ""
    warnings = []
    try:
        guide = await asyncio.to_thread(read_guide, parts.gate.policy)
    except ToolchatError as error:
        warnings.append(f"Going on without AGENTS.md. {error}")
    parts.warnings.update("guide", warnings)
    return guide
