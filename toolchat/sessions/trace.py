"""A session's events gathered into steps: what the inspector, `sessions show` and the exports read."""

import json
import shlex
from dataclasses import dataclass, field
from itertools import takewhile
from operator import eq

from toolchat import events as ev
from toolchat.text import to_json
from toolchat.wire import bodies, decoder_for


@dataclass
class Step:
    position: int
    """Of its first record."""
    at: float


@dataclass
class Words(Step):
    speaker: str
    text: str
    failed: bool = False


@dataclass
class RequestStep(Step):
    number: int
    sent: ev.RequestSent
    chunks: list[tuple[float, str]] = field(default_factory=list)
    reply: ev.ReplyEnded | None = None

    @property
    def failed(self) -> bool:
        return bool(self.reply and self.reply.ending in ("failed", "cut", "refused"))

    @property
    def seconds(self) -> float:
        return self.reply.seconds if self.reply else 0

    def deltas(self) -> list[tuple[float, ev.Event]]:
        """What the recorded stream decodes to, with the time of each piece."""
        decoder = decoder_for(self.sent.api, self.sent.first_call)
        timed = [(seconds, event) for seconds, lines in self.chunks for event in decoder.feed(lines)]
        return timed + [(self.seconds, event) for event in decoder.close()]


@dataclass
class CallStep(Step):
    call: ev.Call
    request: RequestStep | None
    ready: ev.CallReady | None = None
    decided: ev.CallDecided | None = None
    ended: ev.CallEnded | None = None

    @property
    def failed(self) -> bool:
        return self.state in ev.FAILED_STATES

    @property
    def seconds(self) -> float:
        return self.ended.seconds if self.ended else 0

    @property
    def state(self) -> str:
        return self.ended.state if self.ended else "waiting" if not self.decided else "running"

    @property
    def tool(self) -> str:
        return self.ready.tool if self.ready else self.call.tool

    @property
    def arguments(self) -> str:
        """Those that ran, or would have."""
        if self.decided and self.decided.edited is not None:
            return to_json(self.decided.edited)
        return to_json(self.ready.arguments) if self.ready else self.call.arguments


AnyStep = Words | RequestStep | CallStep


class Trace:
    def __init__(self, records: list[ev.Record]) -> None:
        self.records = records
        self.steps: list[AnyStep] = []
        self.requests: list[RequestStep] = []
        self._calls: dict[int, CallStep] = {}
        for position, (at, event) in enumerate(records):
            self._apply(position, at, event)

    def _apply(self, position: int, at: float, event: ev.Event) -> None:
        match event:
            case ev.TurnStarted(text=str(text)):
                self.steps.append(Words(position, at, "user", text))
            case ev.NoteAdded(text=text):
                self.steps.append(Words(position, at, "note to the model", text))
            case ev.Notice(text=text) | ev.TurnEnded(message=text) if text:
                failed = isinstance(event, ev.TurnEnded) and event.outcome == "failed"
                self.steps.append(Words(position, at, "toolchat", text, failed))
            case ev.RequestSent():
                self.requests.append(RequestStep(position, at, len(self.requests) + 1, event))
                self.steps.append(self.requests[-1])
            case ev.StreamReceived() if self.requests:
                self.requests[-1].chunks += event.chunks
            case ev.ReplyEnded() if self.requests:
                self.requests[-1].reply = event
                for call in event.calls:
                    self._add_call(CallStep(position, at, call, self.requests[-1]))
            case ev.CallTyped():
                self._add_call(CallStep(position, at, event.call, None))
            case ev.CallReady() if event.call in self._calls:
                self._calls[event.call].ready = event
            case ev.CallDecided() if event.call in self._calls:
                self._calls[event.call].decided, self._calls[event.call].at = event, at
            case ev.CallEnded() if event.call in self._calls:
                self._calls[event.call].ended = event

    def _add_call(self, step: CallStep) -> None:
        self._calls[step.call.number] = step
        self.steps.append(step)

    def pieces(self, number: int) -> list[str]:
        pieces: list[str] = []
        for request in self.requests[:number]:
            bodies.advance(pieces, request.sent.body)
        return pieces

    def body(self, request: RequestStep) -> str:
        """Exactly what was sent."""
        return "".join(self.pieces(request.number))

    def curl(self, request: RequestStep) -> str:
        return (
            f"curl -N {shlex.quote(request.sent.url)} -H 'Content-Type: application/json' "
            f"-H \"Authorization: Bearer $TOOLCHAT_API_KEY\" --data-binary @- <<'JSON'\n{self.body(request)}\nJSON"
        )

    def changes(self, request: RequestStep) -> tuple[str, list[str]]:
        """What became of the cached prefix, and each difference from the previous request."""
        if request.number == 1:
            return "This is the first request.", []
        old, new = (json.loads("".join(self.pieces(request.number - back))) for back in (1, 0))
        lines, broken = [], []
        for key in {**old, **new}:
            before, after = old.get(key), new.get(key)
            if before == after:
                continue
            if isinstance(before, list) and isinstance(after, list):
                olds, news = [to_json(each) for each in before], [to_json(each) for each in after]
                same = sum(1 for _ in takewhile(bool, map(eq, olds, news)))
                staying = set(olds[same:]) & set(news[same:])
                lines += [f"- {key}[{n}] {text}" for n, text in enumerate(olds) if n >= same and text not in staying]
                lines += [f"+ {key}[{n}] {text}" for n, text in enumerate(news) if n >= same and text not in staying]
                if same < len(olds) or key == "tools":
                    broken.append(f"{key}[{same}]")
            else:
                lines += [
                    f"{sign} {key} {to_json(side[key])}" for sign, side in (("-", old), ("+", new)) if key in side
                ]
                if key in ("model", "instructions", "tools", "messages", "input"):
                    broken.append(key)
        if broken:
            return f"The cached prefix is broken, by a change in {' and '.join(broken)}.", lines
        return "The cached prefix is intact: the prompt only grew.", lines
