"""Finds out which tool features a server really honours, with made-up tools that never run."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from toolchat.config.schema import Profile
from toolchat.core import events as ev
from toolchat.core.controls import ToolChoice, ToolControls
from toolchat.core.errors import ToolchatError
from toolchat.core.history import UserMessage
from toolchat.core.tools import Json, ToolSpec
from toolchat.dialects import MARKERS
from toolchat.dialects.writing.request import Request
from toolchat.engine.exchange import Exchange, GivenBody
from toolchat.providers.connection import Connection
from toolchat.providers.refusal import RefusalError
from toolchat.sessions.log import SessionLog
from toolchat.util.masking import Masker
from toolchat.util.text import one_line

_CITY = {
    "type": "object",
    "properties": {"city": {"type": "string"}},
    "required": ["city"],
    "additionalProperties": False,
}
_WEATHER = ToolSpec(
    name="probe.weather",
    description="Get the weather in a city.",
    parameters=_CITY,
)
_TIME = ToolSpec(name="probe.time", description="Get the time in a city.", parameters=_CITY)
_ECHO = ToolSpec(name="probe.echo", description="Repeat a text.", parameters=_CITY, custom=True)
_ABOUT_WEATHER = "What is the weather in Oslo?"


@dataclass(frozen=True)
class Finding:
    feature: str
    verdict: Literal["honoured", "accepted", "ignored", "refused"]
    settings: Json = field(default_factory=dict)
    """These fields of a profile follow from the finding."""
    refusal: str = ""
    """If the server refused, these are its words."""

    @property
    def is_good(self) -> bool:
        return self.verdict in ("honoured", "accepted")

    @property
    def has_workaround(self) -> bool:
        """Its settings switch the feature off, or put text markers in its place."""
        return any(value in (False, MARKERS.name) for value in self.settings.values())

    @property
    def summary(self) -> str:
        if self.verdict == "refused":
            return f"refused: {one_line(self.refusal, 100)}"
        return self.verdict


@dataclass(frozen=True)
class _Trial:
    """The outcome of one request. If it was refused, the reply is an empty one."""

    reply: ev.ReplyEnded
    refusal: RefusalError | None = None

    @property
    def was_accepted(self) -> bool:
        return self.refusal is None

    @property
    def called_tools(self) -> list[str]:
        return [call.tool for call in self.reply.calls]

    def finding(self, feature: str, *, honoured: bool, settings: Json | None = None) -> Finding:
        settings = settings or {}
        if self.refusal is not None:
            return Finding(feature, "refused", settings, self.refusal.message)
        return Finding(feature, "honoured" if honoured else "ignored", settings)


class Probe:
    def __init__(self, connection: Connection, masker: Masker) -> None:
        self._connection = connection
        self._masker = masker
        self._dialect = connection.dialect.native
        # Each trial switches on one feature, so that a refusal can only be of that.
        self._plain = replace(
            connection.profile,
            api=self._dialect.name,
            tool_choice=True,
            forced_choice=True,
            strict=False,
            namespaces=False,
            allowed_tools=False,
            stream_usage=False,
        )

    async def run(self) -> AsyncIterator[Finding]:
        """Try each feature once. Raise ToolchatError if the server cannot be used at all."""
        native_calls = await self._try_native_calls()
        yield native_calls
        if not native_calls.is_good:
            return
        yield await self._try_forced_tool()
        yield await self._try_required()
        yield await self._try_none()
        if "allowed_tools" in self._dialect.features:
            yield await self._try_allowed_tools()
        yield await self._try_parallel_off()
        yield await self._try_strict()
        if "custom_tools" in self._dialect.features:
            yield await self._try_custom_tools()
        if self._dialect.has_namespaces:
            yield await self._try_namespaces()
        elif "stream_usage" in self._dialect.features:
            yield await self._try_stream_usage()

    async def _try_native_calls(self) -> Finding:
        # A server that is down is a finding, and nothing to wait out.
        trial = await self._ask(_ABOUT_WEATHER, self._plain, retries=False)
        if trial.refusal is not None and not trial.refusal.refuses_tools:
            raise self._explain(trial.refusal)
        works = bool(trial.called_tools)
        dialect = self._dialect if works else MARKERS
        return trial.finding("native calls", honoured=works, settings={"api": dialect.name})

    async def _try_forced_tool(self) -> Finding:
        controls = ToolControls(choice=ToolChoice.forcing(_TIME.name))
        trial = await self._ask(_ABOUT_WEATHER, self._plain, controls)
        # Some of an API's models can refuse to be forced, and yet take the other choices.
        setting = "forced_choice" if "forced_choice" in self._dialect.features else "tool_choice"
        return trial.finding(
            "one forced tool",
            honoured=trial.called_tools == [_TIME.name],
            settings={setting: trial.was_accepted},
        )

    async def _try_required(self) -> Finding:
        controls = ToolControls(choice=ToolChoice("required"))
        trial = await self._ask("Say hello.", self._plain, controls)
        return trial.finding("tool_choice required", honoured=bool(trial.called_tools))

    async def _try_none(self) -> Finding:
        controls = ToolControls(choice=ToolChoice("none"))
        trial = await self._ask(_ABOUT_WEATHER, self._plain, controls)
        return trial.finding("tool_choice none", honoured=not trial.called_tools)

    async def _try_allowed_tools(self) -> Finding:
        profile = replace(self._plain, allowed_tools=True)
        trial = await self._ask(_ABOUT_WEATHER, profile, ToolControls(allowed=(_TIME.name,)))
        works = trial.was_accepted and _WEATHER.name not in trial.called_tools
        return trial.finding("allowed_tools", honoured=works, settings={"allowed_tools": works})

    async def _try_parallel_off(self) -> Finding:
        prompt = "What is the weather in Oslo, and in Lima?"
        trial = await self._ask(prompt, self._plain, ToolControls(parallel=False))
        return trial.finding("parallel_tool_calls off", honoured=len(trial.called_tools) < 2)

    async def _try_strict(self) -> Finding:
        trial = await self._ask(_ABOUT_WEATHER, replace(self._plain, strict=True))
        # One valid call cannot show that a schema is enforced, so only a refusal counts.
        if trial.was_accepted:
            return Finding("strict", "accepted")
        return trial.finding("strict", honoured=False, settings={"strict": False})

    async def _try_custom_tools(self) -> Finding:
        profile = replace(self._plain, custom_tools=True)
        trial = await self._ask("Repeat the word hello.", profile, tools=[_ECHO])
        works = any(call.style == "custom" for call in trial.reply.calls)
        return trial.finding("custom tools", honoured=works, settings={"custom_tools": works})

    async def _try_namespaces(self) -> Finding:
        trial = await self._ask(_ABOUT_WEATHER, replace(self._plain, namespaces=True))
        works = any(call.namespace for call in trial.reply.calls)
        return trial.finding("namespaces", honoured=works, settings={"namespaces": works})

    async def _try_stream_usage(self) -> Finding:
        trial = await self._ask(_ABOUT_WEATHER, replace(self._plain, stream_usage=True))
        return trial.finding(
            "usage in streams",
            honoured=trial.reply.usage is not None,
            settings={"stream_usage": trial.was_accepted},
        )

    async def _ask(
        self,
        prompt: str,
        profile: Profile,
        controls: ToolControls | None = None,
        tools: Sequence[ToolSpec] = (_WEATHER, _TIME),
        *,
        retries: bool = True,
    ) -> _Trial:
        request = Request(
            profile=profile,
            entries=[UserMessage(prompt)],
            tools=tools,
            controls=controls or ToolControls(),
        )
        transport = await self._connection.transport()
        given = GivenBody(body=self._dialect.build_body(request), literal_names=(), retries=retries)
        exchange = Exchange(request, SessionLog.scratch(self._masker), self._masker, given=given)
        try:
            reply = await exchange.run(transport)
        except RefusalError as refusal:
            if refusal.is_account_problem:
                raise self._explain(refusal) from None
            return _Trial(ev.ReplyEnded(), refusal)
        if reply.ending == "failed":
            raise ToolchatError(reply.problem)
        return _Trial(reply)

    def _explain(self, refusal: RefusalError) -> ToolchatError:
        explanation = refusal.explain(
            url=self._plain.base_url,
            model=self._plain.model,
            key_advice=self._connection.key_advice,
        )
        return ToolchatError(explanation)
