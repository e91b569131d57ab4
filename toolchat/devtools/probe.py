"""Finds out which tool features a server really honours, with a made-up tool that never runs."""

from collections.abc import AsyncIterator
from dataclasses import dataclass, field, replace
from typing import Any

from toolchat import events as ev
from toolchat.config.schema import Profile
from toolchat.engine.exchange import Exchange
from toolchat.engine.session import Session
from toolchat.errors import ToolchatError
from toolchat.history import Message
from toolchat.masking import Masker
from toolchat.providers.connection import Connection
from toolchat.providers.failures import Refusal
from toolchat.sessions.store import SessionInfo
from toolchat.specs import ToolSpec
from toolchat.text import one_line
from toolchat.wire import Request

_CITY = {
    "type": "object",
    "properties": {"city": {"type": "string"}},
    "required": ["city"],
    "additionalProperties": False,
}
_WEATHER = ToolSpec(name="probe.weather", description="Get the weather in a city.", parameters=_CITY)
_TIME = ToolSpec(name="probe.time", description="Get the time in a city.", parameters=_CITY)
_ECHO = replace(_TIME, name="probe.echo", description="Repeat a text.", custom=True)
_ASK = "What is the weather in Oslo?"


@dataclass(frozen=True)
class Finding:
    feature: str
    verdict: str
    lines: dict[str, Any] = field(default_factory=dict)
    """The profile settings that follow from it."""


class Probe:
    def __init__(self, connection: Connection, masker: Masker) -> None:
        self._connection, self._masker = connection, masker
        api = "chat" if connection.profile.api == "text" else connection.profile.api
        optional: dict[str, Any] = dict.fromkeys(["strict", "namespaces", "allowed_tools", "stream_usage"], False)
        self._plain = replace(connection.profile, api=api, tool_choice=True, **optional)

    async def _ask(self, prompt: str, profile: Profile, **controls: Any) -> ev.ReplyEnded | Refusal:
        controls.setdefault("tools", [_WEATHER, _TIME])
        request = Request(profile=profile, entries=[Message(prompt)], **controls)
        try:
            reply = await Exchange(Session(SessionInfo.new(""), None), self._connection, self._masker).run(request)
        except Refusal as refusal:
            if refusal.status in (401, 402, 403, 429):
                advice = self._connection.key_advice
                raise ToolchatError(
                    refusal.explain(url=profile.base_url, model=profile.model, key_advice=advice)
                ) from None
            return refusal
        if reply.ending == "failed":
            raise ToolchatError(reply.problem)
        return reply

    async def findings(self) -> AsyncIterator[Finding]:
        plain = self._plain
        first = await self._ask(_ASK, plain)
        if isinstance(first, Refusal) and not first.refuses_tools:
            advice = self._connection.key_advice
            raise ToolchatError(first.explain(url=plain.base_url, model=plain.model, key_advice=advice))
        if isinstance(first, Refusal) or not first.calls:
            yield Finding("native calls", _verdict(first, False), {"api": "text"})
            return
        yield Finding("native calls", "honoured", {"api": plain.api})
        reply = await self._ask(_ASK, plain, choice=_TIME.name)
        yield Finding(
            "one forced tool", _verdict(reply, _called(reply) == [_TIME.name]), {"tool_choice": _accepted(reply)}
        )
        reply = await self._ask("Say hello.", plain, choice="required")
        yield Finding("tool_choice required", _verdict(reply, bool(_called(reply))))
        reply = await self._ask(_ASK, plain, choice="none")
        yield Finding("tool_choice none", _verdict(reply, not _called(reply)))
        reply = await self._ask(_ASK, replace(plain, allowed_tools=True), allowed=[_TIME.name])
        works = _accepted(reply) and _WEATHER.name not in _called(reply)
        yield Finding("allowed_tools", _verdict(reply, works), {"allowed_tools": works})
        reply = await self._ask("What is the weather in Oslo, and in Lima?", plain, parallel=False)
        yield Finding("parallel_tool_calls off", _verdict(reply, len(_called(reply)) < 2))
        reply = await self._ask(_ASK, replace(plain, strict=True))
        # One valid call cannot show that a schema is enforced, so only a refusal changes the profile.
        yield Finding(
            "strict",
            "accepted" if _accepted(reply) else _verdict(reply, False),
            {} if _accepted(reply) else {"strict": False},
        )
        reply = await self._ask("Repeat the word hello.", replace(plain, custom_tools=True), tools=[_ECHO])
        works = isinstance(reply, ev.ReplyEnded) and any(call.style == "custom" for call in reply.calls)
        yield Finding("custom tools", _verdict(reply, works), {"custom_tools": works})
        if plain.api == "responses":
            reply = await self._ask(_ASK, replace(plain, namespaces=True))
            works = isinstance(reply, ev.ReplyEnded) and any(call.namespace for call in reply.calls)
            yield Finding("namespaces", _verdict(reply, works), {"namespaces": works})
        else:
            reply = await self._ask(_ASK, replace(plain, stream_usage=True))
            works = isinstance(reply, ev.ReplyEnded) and reply.usage is not None
            yield Finding("usage in streams", _verdict(reply, works), {"stream_usage": _accepted(reply)})


def _accepted(reply: ev.ReplyEnded | Refusal) -> bool:
    return not isinstance(reply, Refusal)


def _called(reply: ev.ReplyEnded | Refusal) -> list[str]:
    return [] if isinstance(reply, Refusal) else [call.tool for call in reply.calls]


def _verdict(reply: ev.ReplyEnded | Refusal, honoured: bool) -> str:
    if isinstance(reply, Refusal):
        return f"refused: {one_line(reply.message, 100)}"
    return "honoured" if honoured else "ignored"
