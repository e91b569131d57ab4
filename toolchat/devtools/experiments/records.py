"""Writes a run as a session would have recorded it. Everything here blocks."""

import time

from toolchat.core import events as ev
from toolchat.devtools.experiments.source import Source
from toolchat.devtools.experiments.variants import Run, Variant
from toolchat.sdk.exact_json import write_json
from toolchat.sessions.trace import Trace
from toolchat.util.masking import Masker
from toolchat.util.text import repair_surrogates

_NOT_RUN = "[error] not run: an experiment runs no tool"


def trace_run(run: Run) -> Trace:
    """Make the trace of one run alone, for the inspector."""
    assert run.trial is not None
    records = _list_own_records(run)
    errors = run.outcome.errors if run.outcome else {}
    for call in run.trial.reply.calls:
        if call.number not in errors:
            records.append(
                ev.Record(records[-1].at, ev.CallEnded(call.number, "not_run", _NOT_RUN))
            )
    return Trace(records)


def trace_for_case(source: Source, variant: Variant, run: Run, masker: Masker) -> Trace:
    """Make a trace with the whole history, whose only request is the run's.

    A case could start at an earlier request, such as one that failed, and so lose the variant.
    """
    earlier = list_earlier_records(source, variant, masker)
    kept = [record for record in earlier if not isinstance(record.event, ev.RequestSent)]
    return Trace([*kept, *_list_own_records(run)])


def explain_case(source: Source, variant: Variant) -> str:
    """Say what a case lacks of a variant. That of a program's request has all of its body."""
    if source.is_from_program:
        return ""
    changes = variant.changes
    lacking = [f"description of {tool}" for tool in changes.descriptions]
    lacking += map(str, changes.fields)
    if changes.prompt is not None and not source.dialect.has_native_tools:
        lacking.append("prompt")
    if variant.model != source.parsed.model:
        lacking.append("model")
    return f"A case does not keep the variant's {', '.join(lacking)}." if lacking else ""


def _list_own_records(run: Run) -> list[ev.Record]:
    """List the request, its reply, and what the gate would answer to each invalid call."""
    assert run.trial is not None
    records = list(run.trial.records)
    errors = run.outcome.errors if run.outcome else {}
    for number, error in errors.items():
        ending = ev.CallEnded(number, "invalid", f"[error] {error}")
        records.append(ev.Record(records[-1].at, ending))
    return records


def list_earlier_records(source: Source, variant: Variant, masker: Masker) -> list[ev.Record]:
    """List what led to the request, as the variant has it."""
    records = list(source.earlier_records)
    message = variant.changes.message
    if message is not None and source.message is not None:
        position = source.message.position
        records[position] = ev.Record(records[position].at, ev.TurnStarted(masker.mask(message)))
    if not source.is_from_program:
        return records

    text = write_json(variant.body, ensure_ascii=False, separators=(",", ":"))
    body = masker.mask(repair_surrogates(text))
    entries = len(source.history.entries)
    events: list[ev.Event] = [ev.RequestLoaded(api=source.dialect.name, body=body, entries=entries)]
    # The body has these descriptions already, unless the variant has replaced them.
    described = [event.tool for _, event in records if isinstance(event, ev.ToolDescribed)]
    events += [ev.ToolDescribed(tool, None) for tool in dict.fromkeys(described)]

    return records + [ev.Record(time.time(), event) for event in events]
