"""Reads what the model did in one run, and says whether that is what the user wants."""

import asyncio
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from toolchat.core import events as ev
from toolchat.core.errors import CallError
from toolchat.core.loose_names import resolve_name
from toolchat.core.tools import Json, ToolSpec
from toolchat.devtools.experiments.source import Source
from toolchat.dialects.calls.arguments import read_arguments
from toolchat.dialects.decoding.endings import CALLS_MISSING
from toolchat.dialects.refusals.blame import read_rejected_call
from toolchat.engine.leaks import explain_leak
from toolchat.engine.trials import Trial
from toolchat.gate.validate import read_call, unknown_tool_error
from toolchat.providers.refusal import parse_body
from toolchat.sdk.exact_json import read_json
from toolchat.toolsets.declared.toolset import DeclaredToolset
from toolchat.util.text import one_line, to_json

Kind = Literal["calls", "no call", "invalid", "refused", "cut", "failed"]

_MAX_PROBLEM_CHARS = 200


@dataclass(frozen=True)
class MadeCall:
    """A call that the gate would find valid."""

    tool: str
    arguments: Json
    """These leave out what is only the default."""
    values: Json
    """These have the defaults filled in."""

    def __str__(self) -> str:
        return _write_call(self.tool, self.arguments)


@dataclass(frozen=True)
class Outcome:
    kind: Kind
    label: str
    """Runs with the same label did the same thing."""
    calls: list[MadeCall] = field(default_factory=list)
    detail: str = ""
    errors: dict[int, str] = field(default_factory=dict)
    """By its number, this says why a call is invalid."""

    @classmethod
    def failure(cls, problem: str) -> "Outcome":
        return cls("failed", f"failed: {one_line(problem, _MAX_PROBLEM_CHARS)}", detail=problem)

    @property
    def is_counted(self) -> bool:
        """A request that failed says nothing of the model."""
        return self.kind != "failed"


@dataclass(frozen=True)
class Hit:
    """What the user wants the model to do."""

    tool: str = ""
    """The tool is empty if no call is wanted."""
    arguments: Json = field(default_factory=dict)
    """The call must have these arguments, and may have others besides."""

    @classmethod
    def parse(cls, text: str) -> "Hit | None":
        """Read a hit as `str` writes it, if it is one. A value of one word needs no quotes."""
        tool, _, rest = text.strip().partition(" ")
        arguments = {}
        while rest := rest.strip():
            name, equals, rest = rest.partition("=")
            if not equals or not name or " " in name:
                return None
            arguments[name], rest = _take_value(rest)
        return cls(tool, arguments) if tool else None

    def __str__(self) -> str:
        return _write_call(self.tool, self.arguments) if self.tool else "no call"

    def is_met_by(self, outcome: Outcome) -> bool:
        if not self.tool:
            return outcome.kind == "no call"
        return outcome.kind == "calls" and any(map(self._is_wanted, outcome.calls))

    def _is_wanted(self, call: MadeCall) -> bool:
        if call.tool != self.tool:
            return False
        return all(_fits(call.values.get(name), value) for name, value in self.arguments.items())


def _fits(given: object, wanted: object) -> bool:
    """A typed `id=123` has no quotes, also where the tool takes a text."""
    return given == wanted or (not isinstance(wanted, str) and given == to_json(wanted))


async def read_outcome(trial: Trial, tools: list[ToolSpec], source: Source) -> Outcome:
    """Check the calls by the request's own schemas, forgiving what the gate would. None runs."""
    reply = trial.reply
    if trial.refusal is not None:
        rejected = read_rejected_call(parse_body(trial.refusal.body))
        if rejected is None:
            return Outcome.failure(str(trial.refusal))
        return Outcome("invalid", "invalid: a call that the server rejected", [], rejected.reason)
    if reply.interrupted:
        return Outcome.failure(reply.problem)

    if reply.calls:
        return await _read_calls(reply.calls, tools, source)
    if reply.ending == "refused":
        return Outcome("refused", "refused by the model", detail=reply.problem)
    if reply.ending == "cut":
        return Outcome("cut", "cut off before any call", detail=reply.problem)
    if reply.problem == CALLS_MISSING:
        return Outcome.failure(reply.problem)
    if reply.paused:
        return Outcome.failure("The server paused its reply.")
    is_native = source.dialect.has_native_tools
    leak = await asyncio.to_thread(explain_leak, reply, tools, has_native_tools=is_native)
    if leak is not None:
        return Outcome("invalid", "invalid: a call left as text", detail=leak.explanation)
    if not reply.text.strip():
        return Outcome("invalid", "invalid: an empty reply")
    return Outcome("no call", "no call")


async def _read_calls(calls: list[ev.Call], tools: list[ToolSpec], source: Source) -> Outcome:
    made = []
    errors = {}
    for call in calls:
        try:
            made.append(await _read_call(call, tools, source))
        except CallError as error:
            errors[call.number] = str(error)
    if errors:
        first = next(call for call in calls if call.number in errors)
        detail = errors[first.number]
        label = f"invalid: {first.tool}: {one_line(detail, _MAX_PROBLEM_CHARS)}"
        return Outcome("invalid", label, detail=detail, errors=errors)
    # The order of a reply's calls is not a choice of its own.
    return Outcome("calls", " + ".join(sorted(map(str, made))), made)


async def _read_call(call: ev.Call, tools: Sequence[ToolSpec], source: Source) -> MadeCall:
    named = resolve_name(tools, call.name, call.namespace)
    if named is not None:
        validated, _ = await read_call(DeclaredToolset(), call, named, strict=False)
        return MadeCall(named.spec.name, validated.chosen_values, validated.values)

    # A prompt's markers can name a tool that is not loaded here, so that its schema is unknown.
    if source.dialect.has_native_tools or f"\n{call.tool}: " not in source.parsed.system:
        raise unknown_tool_error(call, tools, flat_names=False)
    values = read_arguments(call, {}).values
    return MadeCall(call.tool, values, values)


def _take_value(text: str) -> tuple[object, str]:
    with suppress(ValueError, RecursionError):
        _, end = json.JSONDecoder().raw_decode(text)
        if not text[end : end + 1].strip():
            return read_json(text[:end]), text[end:]
    word, _, rest = text.partition(" ")
    return word, rest


def _write_call(tool: str, arguments: Json) -> str:
    written = [f"{name}={to_json(_sort_keys(arguments[name]))}" for name in sorted(arguments)]
    return " ".join([tool, *written])


def _sort_keys(value: object) -> object:
    if isinstance(value, dict):
        return {key: _sort_keys(value[key]) for key in sorted(value)}
    if isinstance(value, list):
        return [_sort_keys(item) for item in value]
    return value
