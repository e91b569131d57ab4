"""How the inspector draws a step: its row on the timeline, and its pages."""

import json
from collections.abc import Callable

from rich.text import Text

from toolchat import events as ev
from toolchat.sessions.export import call_summary, request_summary
from toolchat.sessions.trace import AnyStep, CallStep, RequestStep, Trace, Words
from toolchat.text import duration, one_line, to_json
from toolchat.ui.cards import STATES
from toolchat.ui.lines.blocks import GAP, Block, line, section, spread, verbatim, words
from toolchat.ui.theme import ACCENT, BAD, CAUTION, MUTED

Page = Callable[[], list[Block]]


class Waterfall:
    """Each turn has its own scale, since the pauses between turns would dwarf everything."""

    def __init__(self, steps: list[AnyStep]) -> None:
        self._turns: dict[int, list[float]] = {}
        span: list[float] = []
        for step in steps:
            if isinstance(step, Words):
                span = [] if step.speaker == "user" else span
                continue
            span = span or [step.at, step.at]
            span[1] = max(span[1], step.at + step.seconds)
            self._turns[id(step)] = span

    def bar(self, step: RequestStep | CallStep, width: int) -> str:
        start, end = self._turns[id(step)]
        scale = width / max(end - start, 0.001)
        offset = max(0, min(width - 1, int((step.at - start) * scale)))
        length = min(width - offset, round(step.seconds * scale))
        return (" " * offset + ("━" * length or "╸")).ljust(width)


def step_row(step: AnyStep, waterfall: Waterfall, width: int) -> Text:
    if isinstance(step, Words):
        text = one_line(step.text, width)
        return line((text, "bold")) if step.speaker == "user" else line((f"  · {text}", BAD if step.failed else MUTED))
    if isinstance(step, RequestStep):
        colour = BAD if step.failed else ACCENT
        said = (step.reply.problem or step.reply.text) if step.reply else "…"
        left = line(
            ("  ✗ " if step.failed else "  ⇄ ", colour), f"request {step.number} ", (one_line(said, width), MUTED)
        )
    else:
        shape, colour, _ = STATES[step.state]
        left = line((f"    {shape} ", colour), f"{step.tool} ", (one_line(step.arguments, width), MUTED))
    took = duration(step.seconds) if step.seconds or isinstance(step, RequestStep) else step.state.replace("_", " ")
    return spread(left, line((f"{took:>9} ", MUTED), (waterfall.bar(step, width // 4), colour)), width)


def pages(trace: Trace, step: AnyStep) -> dict[str, Page]:
    """Each is made only when it is turned to."""
    if isinstance(step, Words):
        return {step.speaker.capitalize(): lambda: verbatim(step.text)}
    if isinstance(step, CallStep):
        return {
            "Call": lambda: _call(step),
            "Fragments": lambda: _fragments(step),
            "Whole result": lambda: _whole(step),
        }
    return {
        "Request": lambda: _request(trace, step),
        "Sent": lambda: verbatim(to_json(json.loads(trace.body(step)), indent=2), "json"),
        "Sent, exactly": lambda: verbatim(trace.body(step)),
        "Received": lambda: _stream(step),
    }


def _request(trace: Trace, step: RequestStep) -> list[Block]:
    verdict, changes = trace.changes(step)
    reply = step.reply or ev.ReplyEnded()
    return [
        *words(f"POST {step.sent.url}\n{request_summary(step)}"),
        *words(verdict, CAUTION if "broken" in verdict else MUTED),
        GAP,
        *section("Problem", reply.problem),
        *section("Changed since the previous request", "\n".join(one_line(each, 400) for each in changes), "diff"),
        *section("Reasoning", reply.reasoning),
        *section("Reply", reply.text),
        *section("Run by the provider", "\n".join(map(": ".join, reply.hosted))),
    ]


def _stream(step: RequestStep) -> list[Block]:
    rows = (
        f"{seconds:8.3f}  {row}"
        for seconds, lines in step.chunks
        for row in lines.removesuffix("\n").split("\n")
        if row
    )
    return verbatim("\n".join(rows) or "Nothing was received.")


def _call(step: CallStep) -> list[Block]:
    ready, decided, ended = step.ready, step.decided, step.ended
    edited = decided and decided.edited
    return [
        *words(f"{step.tool} · index {step.call.index} · id {step.call.id}\n{call_summary(step)}"),
        GAP,
        *(section("Parsed arguments", to_json(ready.arguments, indent=2), "json") if ready else []),
        *section("Guessed", ready.guess if ready else ""),
        *section("Arguments as they came", "" if ready else step.call.arguments),
        *section("Edited to", "" if edited is None else to_json(edited, indent=2), "json"),
        *section("What the model was shown", ended.shown if ended else ""),
        *section("For the developer only", ended.debug if ended else ""),
    ]


def _fragments(step: CallStep) -> list[Block]:
    """All of the reply's, so that interleaving shows. This call's are marked."""
    rows, indexes = [], {}
    for seconds, event in step.request.deltas() if step.request else ():
        if isinstance(event, ev.CallStarted):
            indexes[event.call] = event.index
        if isinstance(event, ev.CallStarted | ev.ArgumentsDelta):
            text = f"name {event.name}" if isinstance(event, ev.CallStarted) else to_json(event.text)
            rows.append(
                f"{'›' if event.call == step.call.number else ' '} {seconds:7.3f}  [{indexes[event.call]}] {text}"
            )
    return section("Joined", step.call.arguments) + section("Seconds, index, fragment", "\n".join(rows))


def _whole(step: CallStep) -> list[Block]:
    if not (ended := step.ended):
        return words("There is no result yet.", MUTED)
    seen = "all of it" if ended.whole is None else f"{len(ended.shown):,} of them"
    return section(f"{len(ended.result):,} characters; the model was shown {seen}", ended.result)
