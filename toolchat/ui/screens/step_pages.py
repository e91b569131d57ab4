"""The pages that the inspector shows of each kind of step."""

import json
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from toolchat.core import events as ev
from toolchat.sessions.trace import AnyStep, CallStep, MessageStep, RequestStep, Trace
from toolchat.ui.render.block import GAP, Block
from toolchat.ui.render.text_blocks import section_blocks, verbatim_blocks, wrapped_blocks
from toolchat.ui.theme import CAUTION, MUTED
from toolchat.util.text import one_line, to_json

MAX_CHANGE_CHARS = 400


class Page(NamedTuple):
    """A page's blocks are made only when it is turned to."""

    title: str
    make_blocks: Callable[[], list[Block]]


def list_pages(trace: Trace, step: AnyStep) -> list[Page]:
    if isinstance(step, MessageStep):
        return [Page(step.speaker.capitalize(), partial(verbatim_blocks, step.text))]
    if isinstance(step, CallStep):
        return [
            Page("Call", partial(_describe_call, step)),
            Page("Fragments", partial(_describe_fragments, step)),
            Page("Whole result", partial(_describe_whole_result, step)),
        ]
    return [
        Page("Request", partial(_describe_request, trace, step)),
        Page("Sent", partial(_describe_body, trace, step)),
        Page("Sent, exactly", lambda: verbatim_blocks(trace.body(step))),
        Page("Received", partial(_describe_stream, step)),
    ]


def _describe_request(trace: Trace, step: RequestStep) -> list[Block]:
    changes = trace.changes(step)
    changed_lines = [one_line(line, MAX_CHANGE_CHARS) for line in changes.lines]
    reply = step.reply or ev.ReplyEnded()
    hosted_lines = [f"{name}: {details}" for name, details in reply.hosted]
    return [
        *wrapped_blocks(f"POST {step.sent.url}\n{step.summary}"),
        *wrapped_blocks(changes.verdict, CAUTION if changes.breaks_cache else MUTED),
        GAP,
        *section_blocks("Problem", reply.problem),
        *section_blocks("Changed since the previous request", "\n".join(changed_lines), "diff"),
        *section_blocks("Reasoning", reply.reasoning),
        *section_blocks("Reply", reply.text),
        *section_blocks("Run by the provider", "\n".join(hosted_lines)),
    ]


def _describe_body(trace: Trace, step: RequestStep) -> list[Block]:
    body = json.loads(trace.body(step))
    return verbatim_blocks(to_json(body, indent=2), "json")


def _describe_stream(step: RequestStep) -> list[Block]:
    rows = []
    for seconds, lines in step.chunks:
        rows += [f"{seconds:8.3f}  {line}" for line in lines.split("\n") if line]
    return verbatim_blocks("\n".join(rows) or "Nothing was received.")


def _describe_call(step: CallStep) -> list[Block]:
    heading = f"{step.tool} · index {step.call.index} · id {step.call.id}\n{step.summary}"
    blocks = [*wrapped_blocks(heading), GAP]
    if step.ready is None:
        blocks += section_blocks("Arguments as they came", step.call.arguments)
    else:
        arguments = to_json(step.ready.arguments, indent=2)
        blocks += section_blocks("Parsed arguments", arguments, "json")
        blocks += section_blocks("Guessed", step.ready.guess)
    if step.decided is not None and step.decided.edited is not None:
        blocks += section_blocks("Edited to", to_json(step.decided.edited, indent=2), "json")
    if step.ended is not None:
        blocks += section_blocks("What the model was shown", step.ended.shown)
        blocks += section_blocks("For the developer only", step.ended.debug)
    return blocks


def _describe_fragments(step: CallStep) -> list[Block]:
    """List the fragments of all the reply's calls, so that interleaving shows."""
    deltas = [] if step.request is None else step.request.decode_deltas()
    indexes = {}
    rows = []
    for seconds, event in deltas:
        if isinstance(event, ev.CallStarted):
            indexes[event.call] = event.index
            text = f"name {event.name}"
        elif isinstance(event, ev.ArgumentsDelta):
            text = to_json(event.text)
        else:
            continue
        mark = "›" if event.call == step.call.number else " "
        rows.append(f"{mark} {seconds:7.3f}  [{indexes[event.call]}] {text}")
    return [
        *section_blocks("Joined", step.call.arguments),
        *section_blocks("Seconds, index, fragment", "\n".join(rows)),
    ]


def _describe_whole_result(step: CallStep) -> list[Block]:
    ended = step.ended
    if ended is None:
        return wrapped_blocks("There is no result yet.", MUTED)
    share = "all of it" if ended.whole is None else f"{len(ended.shown):,} of them"
    title = f"{len(ended.result):,} characters; the model was shown {share}"
    return section_blocks(title, ended.result)
