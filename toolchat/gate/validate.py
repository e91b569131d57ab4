"""The first step: finds a call's tool, and checks the call against it and the turn's controls."""

import asyncio
from collections.abc import Sequence
from difflib import get_close_matches

from toolchat.core.controls import ToolControls
from toolchat.core.errors import CallError
from toolchat.core.events import Call, CallReady
from toolchat.core.loose_names import NamedTool
from toolchat.core.names import RESULT_READ
from toolchat.core.tools import Json, ToolSpec
from toolchat.core.toolset import ValidatedCall, Validator
from toolchat.dialects.calls.arguments import read_arguments
from toolchat.dialects.calls.conform import conform
from toolchat.dialects.calls.rounding import list_roundings
from toolchat.dialects.schemas.strict import strict_problem
from toolchat.gate.errors import InvalidCallError
from toolchat.util.text import one_line

MAX_MENDS = 20
_MAX_NEAR_NAMES = 3
_MAX_LISTED_NAMES = 20


async def validate_call(validator: Validator, spec: ToolSpec, arguments: Json) -> ValidatedCall:
    """Mend what models commonly get wrong about a schema, and have the tool check the rest."""
    await _let_plugin_refuse_strings(validator, spec, arguments)
    conformed = await asyncio.to_thread(
        conform, arguments, spec.checked_parameters, keeps_digits=spec.converts_values
    )
    return await validator.validate(spec, conformed.arguments)


async def _let_plugin_refuse_strings(validator: Validator, spec: ToolSpec, arguments: Json) -> None:
    """Raise CallError if a tool will not take "6" for 6. A `StrictInt` shows in no schema."""
    if not spec.converts_values:
        return
    unread = await asyncio.to_thread(
        conform, arguments, spec.parameters, reads_scalars=False, keeps_digits=True
    )
    if unread.misfits:
        await validator.validate(spec, unread.arguments)


async def read_call(
    validator: Validator,
    call: Call,
    tool: NamedTool,
    *,
    strict: bool,
) -> tuple[ValidatedCall, CallReady]:
    """Validate a call as it was written. The event, or InvalidCallError, has all the mends.

    `strict` says whether the request asked for strict mode, where a tool can have it.
    """
    spec = tool.spec
    was_strict = strict and call.style == "json" and strict_problem(spec.parameters) is None
    mends = [tool.mend] if tool.mend else []
    try:
        parsed = read_arguments(call, spec.parameters)
        mends += parsed.mends
        # Some families' formats have no way to write a number but as text.
        if not call.written_as:
            await _let_plugin_refuse_strings(validator, spec, parsed.values)
        conformed = await asyncio.to_thread(
            conform,
            parsed.values,
            spec.checked_parameters,
            nulls_were_asked_for=was_strict,
            keeps_digits=spec.converts_values,
        )
        mends += conformed.mends
        validated = await validator.validate(spec, conformed.arguments)
    except CallError as error:
        raise InvalidCallError(error, _limit_mends(mends), spec.schema_mends) from error
    if spec.converts_values:
        mends += conformed.describe_conversions(validated.values)
        mends += list_roundings(validated.arguments, validated.values)

    ready = CallReady(
        call=call.number,
        tool=spec.name,
        effect=spec.effect,
        arguments=validated.arguments,
        guess=parsed.guess,
        mends=_limit_mends(mends),
        schema_mends=spec.schema_mends,
    )
    return validated, ready


def _limit_mends(mends: list[str]) -> list[str]:
    if len(mends) <= MAX_MENDS:
        return mends
    return [*mends[:MAX_MENDS], f"and {len(mends) - MAX_MENDS:,} more"]


def unknown_tool_error(call: Call, enabled: Sequence[ToolSpec], *, flat_names: bool) -> CallError:
    """Tell the model which tools it may have meant, spelled as it has to call them."""
    names = [spec.name for spec in enabled]
    same_short_name = [spec.name for spec in enabled if spec.short_name == call.tool]
    near_names = same_short_name[:_MAX_NEAR_NAMES]
    if not near_names:
        near_names = get_close_matches(call.tool, names, _MAX_NEAR_NAMES)

    suggested = near_names or names[:_MAX_LISTED_NAMES]
    if flat_names:
        sent_names = {spec.name: spec.sent_name for spec in enabled}
        suggested = [sent_names[name] for name in suggested]
    listed = ", ".join(suggested) or "none"

    problem = f"there is no tool {one_line(call.name, 64)!r}."
    if near_names:
        return CallError(f"{problem} Did you mean {listed}?")
    return CallError(f"{problem} Some that exist: {listed}")


def find_objection(controls: ToolControls, tool: str, position: int) -> str | None:
    """Enforce the turn's controls, since servers ignore them. `position` is within the reply."""
    if controls.choice.mode == "none":
        return "no tool may be called in this turn; answer in words"
    if controls.choice.tool not in (None, tool):
        return f"only {controls.choice.tool} may be called in this reply"
    if controls.allowed is not None and tool not in (*controls.allowed, RESULT_READ):
        return f"only these may be called in this turn: {', '.join(controls.allowed)}"
    if controls.parallel is False and position > 0:
        return "only one call may be made in a reply; send this one again on its own"
    return None
