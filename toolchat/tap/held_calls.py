"""The calls of a held reply, in the form that rules and the approval dialog take."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from toolchat.core import events as ev
from toolchat.core.loose_names import resolve_name
from toolchat.core.tools import Json, ToolSpec
from toolchat.core.toolset import ValidatedCall
from toolchat.dialects.calls.arguments import ArgumentsError, parse_json
from toolchat.dialects.deliveries.delivery import DeliveredCall
from toolchat.dialects.deliveries.frames import UnclearReplyError
from toolchat.dialects.foreign.declarations import read_declaration
from toolchat.dialects.schemas.defaults import drop_defaults, fill_defaults
from toolchat.sdk.api import CUSTOM_INPUT
from toolchat.sdk.exact_json import write_json
from toolchat.toolsets.declared.toolset import prepare_tool


@dataclass(frozen=True, kw_only=True)
class HeldCall:
    number: int
    delivered: DeliveredCall
    recorded: ev.Call | None
    """Only a call that the decoder found too has a card. One in a second choice has none."""
    call: ValidatedCall
    """Its arguments are as the program would get them, whether they fit its schema or not."""
    other_tools: list[ToolSpec]
    """If its name is not exactly that of its tool, a program may take it for one of these."""
    problem: str = ""
    """If the arguments cannot be read, this says why, and `call` has none."""

    def with_arguments(self, arguments: Json) -> "HeldCall":
        return replace(self, call=describe_call(self.call.spec, arguments))

    def list_readings(self) -> list[ValidatedCall]:
        """List each call that a program may take this for. A deny rule holds for them all."""
        spec = self.call.spec
        arguments = self.call.arguments
        readings = [self.call, *(describe_call(tool, arguments) for tool in self.other_tools)]
        joined = _join_words(arguments)
        if joined != arguments:
            readings.append(describe_call(spec, joined))
        if None in arguments.values():  # In strict mode, null is how a model asks for the default.
            given = {name: value for name, value in arguments.items() if value is not None}
            readings.append(describe_call(spec, given))
        return readings


def hold_calls(
    delivered: Sequence[DeliveredCall],
    recorded: Sequence[ev.Call],
    tools: Sequence[ToolSpec],
    first_free_number: int,
) -> list[HeldCall]:
    """Give each call its tool and its card, or raise UnclearReplyError. This blocks."""
    offered = {spec.name: spec for spec in tools}
    held = []
    for each, card in zip(delivered, _pair(delivered, recorded), strict=True):
        spec = prepare_tool(_find_tool(each, offered))
        arguments, problem = _read_arguments(each)
        held.append(
            HeldCall(
                number=card.number if card else first_free_number,
                delivered=each,
                recorded=card,
                call=describe_call(spec, arguments),
                other_tools=_list_other_tools(each, spec, tools),
                problem=problem,
            )
        )
        if card is None:
            first_free_number += 1
    return held


def describe_call(spec: ToolSpec, arguments: Json) -> ValidatedCall:
    """Fill in the defaults, and check nothing: a call that misfits is the program's to refuse."""
    schema = spec.checked_parameters
    values = write_json(fill_defaults(arguments, schema), sort_keys=True)
    chosen = write_json(drop_defaults(arguments, schema))
    return ValidatedCall(spec, arguments, values, chosen_arguments=chosen)


def _find_tool(call: DeliveredCall, offered: Mapping[str, ToolSpec]) -> ToolSpec:
    if call.other_names & offered.keys():
        raise UnclearReplyError("a call's name came in pieces, which name different tools")
    if call.tool in offered:
        return offered[call.tool]
    # A program may well ignore the namespace.
    namesakes = [spec for spec in offered.values() if spec.short_name == call.name]
    if len(namesakes) > 1:
        raise UnclearReplyError("a call's name fits several tools, and its namespace none")
    return namesakes[0] if namesakes else _declare(call.name, call.namespace)


def _list_other_tools(
    call: DeliveredCall,
    spec: ToolSpec,
    tools: Sequence[ToolSpec],
) -> list[ToolSpec]:
    others = [_declare(name) for name in call.other_names]
    others.append(_declare(call.name, call.namespace))
    mended = resolve_name(tools, call.name, call.namespace)
    if mended is not None and mended.mend:
        others.append(prepare_tool(mended.spec))
    return [other for other in others if other.name != spec.name]


def _join_words(value: Any) -> Any:
    """A pattern such as `git push *` is meant for `["git", "push"]` too."""
    if isinstance(value, dict):
        return {key: _join_words(each) for key, each in value.items()}
    if not isinstance(value, list):
        return value
    if all(isinstance(each, str) for each in value):
        return " ".join(value)
    return [_join_words(each) for each in value]


def _declare(name: str, namespace: str = "") -> ToolSpec:
    """A program may run a tool that it did not offer in this request."""
    return read_declaration({"type": "function", "name": name}, namespace)


def _read_arguments(call: DeliveredCall) -> tuple[Json, str]:
    text = call.arguments
    if call.is_custom:
        return {CUSTOM_INPUT: text}, ""
    if text.strip() in ("", "null"):
        return {}, ""
    try:
        arguments = parse_json(text)
    except ArgumentsError as error:
        return {}, str(error)
    if not isinstance(arguments, dict):
        return {}, "the arguments must be a JSON object"
    return arguments, ""


def _pair(delivered: Sequence[DeliveredCall], recorded: Sequence[ev.Call]) -> list[ev.Call | None]:
    """Find each call's card: by its id, or by its name where the decoder made up the id."""
    unpaired = list(recorded)
    cards: list[ev.Call | None] = [None] * len(delivered)
    for keys in (("id", "name"), ("name",), ("id",)):
        for position, call in enumerate(delivered):
            cards[position] = cards[position] or _take(unpaired, call, keys)
    if unpaired:
        raise UnclearReplyError("it can be read as more calls or as fewer")
    return cards


def _take(unpaired: list[ev.Call], call: DeliveredCall, keys: Sequence[str]) -> ev.Call | None:
    for position, card in enumerate(unpaired):
        if all(getattr(card, key) == getattr(call, key) for key in keys):
            return unpaired.pop(position)
    return None
