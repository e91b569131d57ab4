"""One user message and all that follows from it."""

from dataclasses import replace

from toolchat import events as ev
from toolchat.engine import context
from toolchat.engine.approval import Approver
from toolchat.engine.calls import Batch, Stopped
from toolchat.engine.exchange import Exchange
from toolchat.engine.offer import MOST_UP_FRONT, Controls, deferred_names, make_offer
from toolchat.engine.prompt import example_turns
from toolchat.engine.session import Session
from toolchat.engine.workbench import Workbench
from toolchat.errors import ToolchatError
from toolchat.providers import prices
from toolchat.providers.connection import Connection
from toolchat.providers.failures import Refusal, is_overflow
from toolchat.specs import ToolSpec
from toolchat.text import estimate_tokens, to_json
from toolchat.wire import Request, build_body

_USE_MARKERS = "/api text"


class Turn:
    def __init__(
        self, bench: Workbench, session: Session, connection: Connection, controls: Controls, system: str
    ) -> None:
        self._bench, self._session, self._connection, self._system = bench, session, connection, system
        tools = bench.tools_for(connection.profile)
        parallel = connection.profile.parallel if controls.parallel is None else controls.parallel
        self._controls = replace(controls.resolved(tools), parallel=parallel)
        self._deferred = deferred_names(tools, reserved=session.history.has_cut_results)
        room = MOST_UP_FRONT - (len(tools) - len(self._deferred)) - 1 - session.history.has_cut_results
        newest_first = dict.fromkeys(name for name in session.history.loaded_tools[::-1] if name in self._deferred)
        self._loaded = list(newest_first)[: max(0, room)][::-1]
        self._searchable: list[ToolSpec] = []
        self._estimate_factor = 1.0

    async def run(self, approver: Approver | None) -> ev.TurnEnded:
        limit = ""
        while True:
            reply = await self.ask()
            if reply.ending == "failed":
                place = self._connection.profile.base_url or "the local model"
                return ev.TurnEnded("failed", f"No whole reply from {place}. {reply.problem} Nothing ran; try again.")
            limit_was_told = bool(limit)
            if reply.calls:
                try:
                    limit = await self.answer(reply.calls, approver, limit)
                except Stopped:
                    return ev.TurnEnded("cancelled", "You denied the calls and stopped the turn.")
            if limit_was_told:
                return ev.TurnEnded("limit", f"The turn reached its limit of {limit}.")
            if not reply.calls:
                return self._conclude(reply)

    def request(self) -> Request:
        profile, history = self._connection.profile, self._session.history
        offer = make_offer(
            self._bench.tools_for(profile),
            self._bench.descriptions,
            profile,
            self._controls,
            deferred=self._deferred,
            loaded=self._loaded,
            paging=history.has_cut_results and not profile.example_turns,
        )
        self._searchable = offer.kept_back
        examples = example_turns({spec.name for spec in offer.tools}) if profile.example_turns else []
        choice = self._controls.choice
        gone = "." in choice and not any(spec.name == choice for spec in offer.tools)  # Switched off meanwhile.
        return Request(
            profile=profile,
            origin=self._connection.origin,
            system=self._system,
            entries=examples + history.for_model(),
            tools=offer.tools,
            deferred=offer.deferred,
            namespaces=self._bench.descriptions,
            choice="auto" if gone else choice,
            allowed=offer.allowed,
            parallel=None if "parallel" in self._connection.workarounds else self._controls.parallel,
        )

    async def ask(self) -> ev.ReplyEnded:
        """One reply, after getting round whatever the server refuses and can be done without."""
        while True:
            request = self.request()
            size, window = self._size(request), prices.context_window(request.profile)
            if window and size > window * context.FULL and self._trim(size - window * context.ROOMY):
                continue
            self._session.context_tokens = int(size)
            try:
                reply = await Exchange(self._session, self._connection, self._bench.masker).run(request)
            except Refusal as refusal:
                if not self._get_round(refusal, size):
                    error = self._explained(refusal)
                    if refusal.status in (401, 403):
                        await self._connection.forget_key()
                    raise error from None
                continue
            if reply.ending == "failed" and is_overflow(reply.problem) and self._trim(size * (1 - context.ROOMY)):
                continue
            if reply.usage and size:  # Tokenizers differ; learn by how much.
                self._estimate_factor = min(3, max(1, self._estimate_factor * reply.usage.input / size))

            return reply

    async def answer(self, calls: list[ev.Call], approver: Approver | None, limit: str = "") -> str:
        """Give each call its result. Returns the turn limit that has been reached, if one has."""
        batch = Batch(self._bench, self._session, approver, in_turn=True)
        batch.results.limit = limit
        searches_before = len(self._session.history.loaded_tools)
        await batch.run(calls, self._controls, self._searchable)
        self._controls = self._controls.after_first_request()
        self._loaded = list(dict.fromkeys(self._loaded + self._session.history.loaded_tools[searches_before:]))
        return batch.results.limit

    def _size(self, request: Request) -> float:
        up_front = [spec for spec in request.tools if spec.name not in request.deferred]
        fixed = build_body(replace(request, entries=[], tools=up_front, choice="auto"))
        tokens = estimate_tokens(to_json(fixed)) + sum(map(context.entry_tokens, request.entries))
        return tokens * self._estimate_factor

    def _trim(self, excess: float) -> bool:
        if trimmed := context.trim(self._session.history, excess / self._estimate_factor):
            self._session.emit(trimmed[0])
            self._session.emit(ev.Notice(trimmed[1]))
        return bool(trimmed)

    def _get_round(self, refusal: Refusal, size: float) -> bool:
        if refusal.overflow:
            return self._trim(size * (1 - context.ROOMY))
        if change := refusal.workaround("".join(self._session.last_request), self._connection.workarounds):
            self._connection.workarounds |= change
            changed = ", ".join(f"{key} = {to_json(value)}" for key, value in change.items())
            self._session.emit(ev.Notice(f"The server refused a field ({refusal.message}). Going on with {changed}."))
        return bool(change)

    def _explained(self, refusal: Refusal) -> ToolchatError:
        profile = self._connection.profile
        if refusal.refuses_tools and profile.api != "text":
            self._session.emit(ev.Notice("Text markers work on models with no native tools.", offer=_USE_MARKERS))
        place = profile.base_url or "the local server"
        return ToolchatError(refusal.explain(url=place, model=profile.model, key_advice=self._connection.key_advice))

    def _conclude(self, reply: ev.ReplyEnded) -> ev.TurnEnded:
        def warn(text: str, offer: str = "") -> None:
            self._session.emit(ev.Notice(text, "warning", offer))

        if reply.ending in ("cut", "refused"):
            return ev.TurnEnded("failed", reply.problem)
        if not reply.text.strip():
            return ev.TurnEnded("failed", "The model's reply was empty. Try again, or put it another way.")
        if reply.ending == "unconfirmed":
            warn("The server did not say why the reply ended, so it may be cut.")
        if self._controls.choice not in ("auto", "none"):
            warn(f"The server ignored tool_choice ({self._controls.choice}): the model called nothing.")
        if "<tool_call>" in reply.text and self._connection.profile.api != "text":
            warn(
                "The model wrote a call as text, which the server did not parse. --api text reads those.", _USE_MARKERS
            )
        return ev.TurnEnded("done")
