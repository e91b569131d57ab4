"""A session on a server in a workspace: what both front ends drive."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from toolchat import events as ev
from toolchat.config.schema import Config
from toolchat.config.settings import Options, Server, choose_server
from toolchat.engine.approval import Approver
from toolchat.engine.calls import Batch, Stopped
from toolchat.engine.offer import Controls
from toolchat.engine.prompt import system_prompt
from toolchat.engine.session import Listener, Session
from toolchat.engine.turn import Turn
from toolchat.engine.workbench import Workbench
from toolchat.errors import ConfigError, ToolchatError
from toolchat.providers.connection import Connection
from toolchat.sessions.database import StoreError
from toolchat.sessions.store import SessionInfo
from toolchat.text import whole_characters
from toolchat.toolbox.catalog import find_tool
from toolchat.wire.arguments import is_whole_object

NO_SERVER = (
    "No server is chosen. Set a provider's key such as OPENAI_API_KEY, pass --base-url or --profile, "
    "or start `toolchat` to be guided."
)


class Chat:
    def __init__(self, options: Options, config: Config, server: Server | None) -> None:
        self.bench = Workbench(options, config)
        self.config, self._choice = config, options
        self.controls = Controls.of(options)
        self.approver: Approver | None = None
        self.on_progress: Callable[[str], None] = lambda text: None
        self.listener: Listener = lambda event: None
        self.session = self._adopted(Session(SessionInfo.new(options.workspace), self.bench.store))
        self.bench.notify = lambda notice: self.session.emit(notice)
        self._launch_address = _address(server) if server else ""
        self.connection = self._connect(server) if server else None

    def _adopted(self, session: Session) -> Session:
        session.listener = lambda event: self.listener(event)
        return session

    def _connect(self, server: Server, key: str = "") -> Connection:
        at_launch = self._launch_address in ("", _address(server))
        self._launch_address = self._launch_address or _address(server)
        connection = Connection(server, self.config, self.bench.masker, at_launch=at_launch, key=key)
        connection.on_wait = lambda text: self.session.emit(ev.Notice(text, "warning"))
        connection.on_progress = lambda text: self.on_progress(text)
        return connection

    def requested_session(self) -> SessionInfo | None:
        """The one that --resume or --continue means."""
        options, store = self.bench.options, self.bench.store
        if options.resume:
            return store.find(options.resume)
        if not options.continue_latest:
            return None
        chats = (info for info in store.sessions(options.workspace, most=200) if info.model or not info.calls)
        if (latest := next(chats, None)) is None:
            raise ToolchatError("This workspace has no session to continue. Leave out --continue to start one.")
        return latest

    def open(self, info: SessionInfo | None) -> None:
        """Resume a session, or start a new one."""
        if not self.session.save():
            raise ToolchatError(f"This session is not saved yet, so it stays open. {self.session.saving_problem}")
        store = self.bench.store
        opened = Session.resume(info, store) if info else Session(SessionInfo.new(self.bench.workspace), store)
        self.session.close()
        self.session = self._adopted(opened)
        self.bench.policy.session_grants = []

    async def choose(self, key: str = "", **changes: Any) -> None:
        """Change the server, model or API in mid-session. `changes` are fields of Options."""
        if "profile" in changes:
            changes = dict.fromkeys(["base_url", "model", "api", "strict", "effort"]) | changes
        choice = replace(self._choice, **changes)
        if (server := choose_server(choice, self.config)) is None:
            raise ConfigError(NO_SERVER)
        self._choice = choice
        old = self.connection
        if old and _address(old.server) == _address(server) and not key:
            old.server, old.workarounds = server, {}
            return
        self.connection = self._connect(server, key)
        if old:
            await old.close()

    async def warm_up(self) -> None:
        """What the first message would otherwise wait for. A failure is reported when that is sent."""
        with suppress(ToolchatError):
            await asyncio.gather(self.bench.refresh(), *([self.connection.transport()] if self.connection else []))

    async def plan(self, session: Session, controls: Controls | None = None) -> Turn:
        if self.connection is None:
            raise ConfigError(NO_SERVER)
        await self.bench.ready()
        system = system_prompt(self.bench.options.system or self.config.system, self.bench.workspace)
        return Turn(self.bench, session, self.connection, controls or self.controls, whole_characters(system))

    async def send(self, text: str | None, controls: Controls | None = None, notes: Sequence[str] = ()) -> ev.TurnEnded:
        """Run a turn. With no text, retry the last one or go on with it."""
        session, mask = self.session, self.bench.masker.mask
        self._deliver_notes()
        for note in notes:
            self.note(note)
        ended = ev.TurnEnded("failed", "toolchat met an internal error.")
        try:
            try:
                if self.connection:
                    await self.connection.find_key()  # It must be known, to be masked in the message.
            finally:
                session.emit(ev.TurnStarted(text and mask(whole_characters(text))))
            if self.connection:
                await self.bench.refresh()  # Plugins load while the client does.
                await self.connection.transport()
                await self.connection.settle_model()
            ended = await (await self.plan(session, controls)).run(self.approver)
        except ToolchatError as error:
            ended = ev.TurnEnded("failed", mask(str(error)))
            if isinstance(error, ConfigError) and not self.approver:
                raise
        except asyncio.CancelledError:
            ended = ev.TurnEnded("cancelled", "Stopped.")
            raise
        finally:
            session.emit(ended)
        return ended

    def note(self, text: str) -> None:
        self.session.emit(ev.NoteAdded(self.bench.masker.mask(whole_characters(text))))

    def _deliver_notes(self) -> None:
        with suppress(StoreError):  # They stay in the store, for the next turn.
            if notes := self.bench.changes.notes(self.session.info.id):
                for text in notes.values():
                    self.note(text)
                self.bench.changes.delivered(notes)

    async def call(self, name: str, arguments: str) -> ev.CallEnded:
        """Call a tool with no model, through the same gate. A custom tool also takes its text bare."""
        await self.bench.ready()
        session, number = self.session, self.session.history.next_call
        arguments = self.bench.masker.mask(whole_characters(arguments))
        spec = find_tool(self.bench.catalog.tools, name)
        custom = spec and spec.custom and not is_whole_object(arguments)
        call = ev.Call(
            number=number, id=f"typed{number}", name=name, arguments=arguments, style="custom" if custom else "json"
        )
        session.emit(ev.CallTyped(call))
        with suppress(Stopped):
            await Batch(self.bench, session, self.approver, in_turn=False).run([call], Controls(), [])
        return session.history.results[number]

    async def close(self) -> None:
        self.session.close()
        await asyncio.gather(self.bench.close(), *([self.connection.close()] if self.connection else []))


def _address(server: Server) -> str:
    """Equal for two choices that one connection can serve."""
    profile = server.profile
    return f"local {profile.model}" if profile.embedded else f"{server.name} {profile.base_url}"
