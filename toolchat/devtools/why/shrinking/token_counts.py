"""Proves that a server has dropped a field: it counts the same tokens with it and without."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass

from toolchat.core.diagnosis import Diagnosis, write_pointer
from toolchat.core.tools import Json
from toolchat.devtools.why.shrinking.budget import BudgetedSender
from toolchat.devtools.why.shrinking.draft import Draft
from toolchat.devtools.why.shrinking.results import Evidence
from toolchat.dialects.base import Dialect
from toolchat.dialects.paths import JsonPath, find_at, set_at
from toolchat.dialects.pieces import fields, history, schemas

RULE = "dropped-field"

_PADDING = " This sentence only makes the prompt longer." * 4
_TOOLS = "the tools"


@dataclass(frozen=True)
class _Probe:
    subject: str
    body: Json
    """This is the body without the subject."""
    path: JsonPath
    fix: str


async def compare_counts(sender: BudgetedSender, draft: Draft, *, has_calls: bool) -> Evidence:
    """`has_calls` says that the model has made a call, and so has seen the tools."""
    if not await asyncio.to_thread(lambda: any(_list_probes(sender.dialect, draft))):
        return Evidence()
    short = fields.cap_output(sender.dialect.set_whole_reply(draft.body))
    answer = await sender.send(short)
    if answer.is_refused:
        answer = await sender.send(draft.body)
    else:
        draft = Draft(short, draft.removals)
    count = answer.input_tokens
    if not count:
        return Evidence(notes=["The server gave no count of tokens to compare."])

    counted = []
    dropped: list[_Probe] = []
    for probe in await asyncio.to_thread(list, _list_probes(sender.dialect, draft)):
        if dropped and dropped[0].subject == _TOOLS and probe.path[:1] == ("tools",):
            continue
        without = (await sender.send(probe.body)).input_tokens
        if without == count:
            dropped.append(probe)
        elif 0 < without < count:
            counted.append(f"{count - without:,} for {probe.subject}")

    notes = [f"Of {count:,} tokens, the server counts {', '.join(counted)}."] if counted else []
    has_missed_tools = has_calls and any(probe.subject == _TOOLS for probe in dropped)
    if dropped and (has_missed_tools or not await _counts_more(sender, draft.body, count)):
        doubt = (
            f"The server counts {count:,} tokens even for a prompt of another length, so it has "
            "cut the prompt to fit, or its counts prove nothing."
        )
        return Evidence(notes=[*notes, doubt])
    return Evidence([_diagnose(probe, draft, count) for probe in dropped], notes)


def _list_probes(dialect: Dialect, draft: Draft) -> Iterator[_Probe]:
    body = draft.body
    tools = schemas.list_whole_tools(body)
    shows_tools = bool(tools) and not fields.forbids_calls(body)
    if shows_tools:
        fix = "Give the server a chat template that has tools, or use text markers (--api text)."
        yield _Probe(_TOOLS, draft.without(tools).body, tools[0].paths[0][:1], fix)
    if dialect.read_system_prompt(body):
        fix = "Put it in the first user message, or give the server a template that has it."
        path = history.find_system_prompt(body)
        yield _Probe("the system prompt", dialect.set_system_prompt(body, ""), path, fix)
    nested = schemas.list_nested_properties(body) if shows_tools else []
    if nested:
        fix = "Flatten the schema, or say in a description what the nested properties are."
        path = nested[0].paths[0][:-1]
        yield _Probe("the tools' nested properties", draft.without(nested).body, path, fix)


async def _counts_more(sender: BudgetedSender, body: Json, count: int) -> bool:
    """Some servers give a fixed number, and one that cuts a long prompt gives its limit."""
    texts = history.list_texts(body, min_chars=0)
    paths = [piece.paths[0] for piece in texts if piece.stand_in == history.STAND_IN_TEXT]
    if not paths:
        return False
    longer = set_at(body, paths[-1], find_at(body, paths[-1]) + _PADDING)
    return (await sender.send(longer)).input_tokens > count


def _diagnose(probe: _Probe, draft: Draft, count: int) -> Diagnosis:
    return Diagnosis(
        culprit="server",
        rule=RULE,
        problem=(
            f"The server drops {probe.subject}: "
            f"it counts {count:,} tokens in the prompt both with and without."
        ),
        fix=probe.fix,
        pointer=write_pointer(*draft.locate(probe.path)),
    )
