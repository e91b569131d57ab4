"""A call that the user types, with no model."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from toolchat.core.controls import ToolControls
from toolchat.core.entries import SHARED_CALL_START
from toolchat.core.errors import ConfigError
from toolchat.core.events import Call, CallEnded, CallTyped
from toolchat.core.tools import ToolSpec, find_tool
from toolchat.dialects.calls.arguments import is_whole_object
from toolchat.engine.dispatch import Dispatcher
from toolchat.engine.model import Model
from toolchat.engine.parts import Parts
from toolchat.gate.errors import TurnStoppedError


async def prepare_for_calls(parts: Parts, model: Model) -> None:
    """Load the tools, and find the model's key, which must be known to be masked in a call."""
    with suppress(ConfigError):  # A key that cannot be sent does not hinder a tool.
        await model.find_key()
    await parts.toolbox.load()


async def run_typed_call(
    dispatcher: Dispatcher, name: str, arguments: str, *, always_ask: bool
) -> CallEnded:
    """Record a call and take it through the gate. The arguments must have been masked."""
    own = dispatcher.own_request
    tools = [] if own is None else own.tools
    # Unlike the model, the user can call the loaded tools as well as their request's.
    if name not in [spec.name for spec in tools]:
        dispatcher = replace(dispatcher, own_request=None)
        tools = dispatcher.parts.toolbox.specs

    session = dispatcher.session
    call = _new_call(session.history.next_call_number, name, arguments, tools)
    session.emit(CallTyped(call))
    try:
        with suppress(TurnStoppedError):
            await dispatcher.answer([call], ToolControls(), always_ask=always_ask)
    finally:
        await session.flush()
    return session.history.results[call.number]


def _new_call(number: int, name: str, arguments: str, tools: Sequence[ToolSpec]) -> Call:
    spec = find_tool(tools, name)
    is_bare_text = spec is not None and spec.custom and not is_whole_object(arguments)
    return Call(
        number=number,
        id=f"typed{number}",
        name=name,
        arguments=arguments,
        style="custom" if is_bare_text else "json",
        is_literal=spec is not None and spec.declaration is not None,
    )


def describe_typed_call(name: str, arguments: str, ended: CallEnded) -> str:
    """Write what the model is told if the user shares the call."""
    return f"{SHARED_CALL_START}{name} with {arguments}. The result:\n{ended.shown}"
