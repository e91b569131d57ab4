"""A call that the user types, with no model."""

from collections.abc import Sequence
from contextlib import suppress

from toolchat.core.controls import ToolControls
from toolchat.core.entries import SHARED_CALL_START
from toolchat.core.events import Call, CallEnded
from toolchat.core.tools import ToolSpec, find_tool
from toolchat.dialects.arguments import is_whole_object
from toolchat.engine.dispatch import Dispatcher
from toolchat.gate.errors import TurnStoppedError


def new_typed_call(number: int, name: str, arguments: str, tools: Sequence[ToolSpec]) -> Call:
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


async def answer_typed_call(dispatcher: Dispatcher, call: Call, *, always_ask: bool) -> CallEnded:
    try:
        with suppress(TurnStoppedError):
            await dispatcher.answer([call], ToolControls(), always_ask=always_ask)
    finally:
        await dispatcher.session.flush()
    return dispatcher.session.history.results[call.number]


def describe_typed_call(name: str, arguments: str, ended: CallEnded) -> str:
    """Write what the model is told if the user shares the call."""
    return f"{SHARED_CALL_START}{name} with {arguments}. The result:\n{ended.shown}"
