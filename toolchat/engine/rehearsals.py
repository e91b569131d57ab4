"""Sets up rehearsals: each has its own history, system prompt and tools, and shares the model."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from toolchat.config.setup import Setup
from toolchat.core import events as ev
from toolchat.core.controls import ToolControls
from toolchat.core.tools import ToolSpec
from toolchat.dialects.foreign.parsed import Part, Reply
from toolchat.dialects.request_files.reader import RequestFile
from toolchat.engine.dispatch import Dispatcher
from toolchat.engine.exchange import Throttle
from toolchat.engine.mishaps import answer_open_calls
from toolchat.engine.model import Model
from toolchat.engine.own_request import OwnRequest
from toolchat.engine.parts import Parts
from toolchat.engine.quoting import quote_parts
from toolchat.engine.rehearsal import Rehearsal
from toolchat.engine.request_session import list_first_events
from toolchat.engine.setup_saver import SetupSaver
from toolchat.engine.stub_review import review_stubs
from toolchat.engine.tool_scope import ToolScope
from toolchat.engine.turn_preparation import prepare_own_turn, prepare_turn
from toolchat.providers.connection import Connection
from toolchat.sessions.log import SessionLog
from toolchat.sessions.saved_setup import SetupSaved
from toolchat.util.masking import Masker


@dataclass(frozen=True, kw_only=True)
class Scene:
    """All that the model is given in a rehearsal."""

    request: RequestFile | None
    """With a request, the history is added to its own, and it has the tools."""
    history: Sequence[Part]
    system: str | None
    """With None, a request keeps its own."""
    patterns: Sequence[str] | None
    """Only the loaded tools that match one of these are offered. None offers all."""
    definitions: Sequence[ToolSpec]
    """These declared tools are offered besides."""
    controls: ToolControls
    setup: Setup
    """This is the conversation's, which the recording adapts to the scene."""


class Recording:
    """A session that is kept in memory, so that it can be stored afterwards or dropped."""

    def __init__(self, masker: Masker) -> None:
        self.records: list[ev.Record] = []
        self.session = SessionLog.scratch(masker, self._add)

    def _add(self, event: ev.Event) -> None:
        if not isinstance(event, ev.LiveEvent):
            self.records.append(ev.Record(time.time(), event))

    def end(self, ended: ev.TurnEnded) -> None:
        answer_open_calls(self.session)
        self.session.emit(ended)
        if self.session.setup is not None:
            at = self.records[0].at
            self.records.insert(0, ev.Record(at, SetupSaved(self.session.setup)))


class Rehearsals:
    """Any number of one conversation's rehearsals may go on at once."""

    def __init__(self, parts: Parts, model: Model, throttle: Throttle) -> None:
        self._parts = parts
        self._model = model
        self._throttle = throttle
        self._masker = parts.settings.environment.masker
        self._models_for_requests: dict[str, Model] = {}
        self._adding_model = asyncio.Lock()

    async def prepare(self, declared: Sequence[ToolSpec]) -> None:
        """Load the tools, and check the stubs against them and these, or raise ConfigError."""
        await self._model.find_key()  # It must be known, to be masked in the scenes.
        await self._parts.toolbox.load()
        self._parts.catalog.request_tools |= {spec.name: spec for spec in declared}
        await review_stubs(self._parts)

    def mask(self, text: str) -> str:
        return self._masker.mask(text)

    def new_recording(self) -> Recording:
        return Recording(self._masker)

    async def start(self, scene: Scene, recording: Recording) -> Rehearsal:
        """Put a scene into a new recording, or raise ToolchatError."""
        session = recording.session
        if scene.request is not None:
            for event in await asyncio.to_thread(list_first_events, scene.request, self._masker):
                session.emit(event)
        quote_parts(session, scene.history, self._masker)
        if not session.history.is_in_turn:
            session.emit(ev.TurnStarted(None))

        own = await asyncio.to_thread(OwnRequest.of, session)
        if own is None:
            return await self._start_plain(scene, session)
        return await self._start_from_request(scene, session, own)

    async def _start_plain(self, scene: Scene, session: SessionLog) -> Rehearsal:
        scope = ToolScope(scene.patterns, scene.definitions)
        toolbox = self._parts.toolbox.with_scope(scope)
        tools = scope.choose(toolbox.specs)
        self._save_setup(session, _fit_setup(scene, toolbox.specs, tools))
        # A deferred tool that was called earlier had been found by then.
        replies = [part for part in scene.history if isinstance(part, Reply)]
        if called := [call.tool for reply in replies for call in reply.calls]:
            session.emit(ev.ToolsLoaded(called))

        parts = replace(self._parts, toolbox=toolbox)
        connection = self._model.connection
        dispatcher = Dispatcher(parts=parts, session=session, grants=parts.new_grants())
        prompt = scene.system or ""
        turn = await prepare_turn(dispatcher, connection, scene.controls, self._throttle, prompt)
        return Rehearsal(parts, session, turn, tools, strict=connection.profile.strict)

    async def _start_from_request(
        self, scene: Scene, session: SessionLog, own: OwnRequest
    ) -> Rehearsal:
        options = self._parts.settings.options
        own.require_api(options.api)
        connection = await self._connect_for(own)
        model = connection.server.choice.model
        self._save_setup(session, replace(scene.setup, model=model, system=_as_option(scene)))
        turn = await prepare_own_turn(
            Dispatcher(parts=self._parts, session=session, grants=self._parts.new_grants()),
            connection,
            scene.controls,
            self._throttle,
            own,
            system_prompt=scene.system,
            drops_tool_choice=options.tool_choice == "auto",
        )
        return Rehearsal(self._parts, session, turn, own.tools, strict=False)

    async def _connect_for(self, own: OwnRequest) -> Connection:
        """A request has its own API, and its own model unless the user has chosen one."""
        parts = self._parts
        key = f"{own.dialect.name} {own.parsed.model} {self._model.choice}"
        async with self._adding_model:
            if key not in self._models_for_requests:
                model = Model(
                    parts.settings, parts.credentials, parts.open_transport, parts.events.publish
                )
                await model.switch(self._model.choice)
                await model.follow(own)
                self._models_for_requests[key] = model
        fitted = self._models_for_requests[key].connection
        if not fitted.profile.embedded:
            return fitted
        # A second copy of the local model would take as much memory again.
        await self._model.connect()
        return self._model.connection.lend(fitted.server)

    def _save_setup(self, session: SessionLog, setup: Setup) -> None:
        SetupSaver(session, self._model, lambda: setup, self._masker).start()

    async def close(self) -> None:
        await asyncio.gather(*(model.close() for model in self._models_for_requests.values()))


def _fit_setup(scene: Scene, loaded: Sequence[ToolSpec], offered: Sequence[ToolSpec]) -> Setup:
    """Whoever resumes the recording gets the scene's prompt and tools."""
    names = {spec.name for spec in offered}
    left_out = [spec.name for spec in loaded if spec.name not in names]
    files = [Path(spec.file) for spec in scene.definitions if spec not in loaded]
    return replace(
        scene.setup,
        system=_as_option(scene),
        tools=tuple(dict.fromkeys([*scene.setup.tools, *files])),
        switched_off=tuple(sorted({*scene.setup.switched_off, *left_out})),
    )


def _as_option(scene: Scene) -> str | None:
    """As with --system, a space stands for no prompt."""
    return None if scene.system is None else scene.system or " "
