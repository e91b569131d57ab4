"""A folder to work in, with its tools, its policy and the store. It needs no model."""

import asyncio
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from toolchat.config.plugin_setup import PluginSetup
from toolchat.config.schema import AskLevel, Limits
from toolchat.config.settings import Settings
from toolchat.core.approval import Approver
from toolchat.core.broadcast import Subscriber, Unsubscribe
from toolchat.core.debugger import Debugger
from toolchat.core.errors import ConfigError, ToolchatError
from toolchat.core.events import NoteAdded
from toolchat.core.forms import FormFiller
from toolchat.core.status import SettingsChanged, StatusEvent
from toolchat.engine.attachments import read_attachments
from toolchat.engine.conversation import Conversation
from toolchat.engine.effects import Effects
from toolchat.engine.exchange import Throttle, unthrottled
from toolchat.engine.offerings import Offerings
from toolchat.engine.parts import Parts, build_parts
from toolchat.engine.project import Project
from toolchat.gate.rules.matching import FILE_READER
from toolchat.providers.connection import open_openai_transport
from toolchat.providers.credentials import Keyring, KeyringError
from toolchat.providers.transport import TransportFactory
from toolchat.sessions.info import SessionInfo
from toolchat.sessions.library import SessionLibrary
from toolchat.util.threads import finish_in_thread

if TYPE_CHECKING:  # Each of these is imported when it is first used.
    from toolchat.engine.onboarding import Onboarding
    from toolchat.engine.resuming import Resumer
    from toolchat.engine.serving import Serving
    from toolchat.engine.sign_in import SignIn
    from toolchat.gate.undo.restore import UndoReport


@dataclass(frozen=True)
class WorkspaceReopened(StatusEvent):
    """A resumed session has brought other tools and rules. Whoever watched the old ones stops."""


class Workspace:
    """It is used on the event loop, which none of its methods blocks. Close it when done."""

    def __init__(self, parts: Parts, keyring: Keyring) -> None:
        self.launch = parts.settings
        """These are the settings before any session's setup was brought back."""
        self.sessions = parts.sessions
        self._keyring = keyring
        self._debugger: Debugger | None = None
        self._form_filler: FormFiller | None = None
        self._conversations: list[Conversation] = []
        self._use(parts)

    def _use(self, parts: Parts) -> None:
        self.settings = parts.settings
        self.tools = parts.toolbox
        self.project = Project(parts.trust)
        self.offerings = Offerings(parts)
        self.effects = Effects(parts)
        self._parts = parts
        parts.tool_environment.forms.filler = self._form_filler
        if self._debugger is not None:
            self.tools.set_debugger(self._debugger)

    @classmethod
    async def open(
        cls,
        settings: Settings,
        *,
        keyring: Keyring | None = None,
        open_transport: TransportFactory = open_openai_transport,
        needs_store: bool = True,
    ) -> "Workspace":
        """Open a workspace, or raise ToolchatError for a mistyped rule or an unusable store.

        Without `needs_store`, such a store shows only when a session cannot be saved.
        """
        keyring = keyring or Keyring()
        sessions = SessionLibrary(settings.environment)
        parts = await _build_checked(settings, sessions, keyring, open_transport)
        if needs_store:
            await sessions.open()
        return cls(parts, keyring)

    async def close(self) -> None:
        """Close every conversation, end every tool's process, and close the store."""
        closing = [conversation.close() for conversation in self._conversations]
        await asyncio.gather(self._parts.catalog.close(), *closing)
        await self.sessions.close()

    @property
    def parts(self) -> Parts:
        """These are for resuming, and for the tap. No front end uses them."""
        return self._parts

    @property
    def path(self) -> Path:
        return self.settings.workspace

    def subscribe(self, subscriber: Subscriber) -> Unsubscribe:
        """Hear of tools and settings. A conversation's subscribers get these events too."""
        return self._parts.events.subscribe(subscriber)

    def new_conversation(
        self,
        approver: Approver | None = None,
        throttle: Throttle = unthrottled,
    ) -> Conversation:
        """Start a conversation in a new session. With no approver, what would ask is denied."""
        conversation = Conversation(self._parts, approver, throttle)
        # The tools are looked up each time, since a resumed session may bring others.
        conversation.subscribe(lambda event: self.tools.anticipate(event))
        self._conversations.append(conversation)
        return conversation

    def set_debugger(self, debugger: Debugger) -> None:
        """Have it answer the plugins' breakpoints, also once a resumed session brings others."""
        self._debugger = debugger
        self.tools.set_debugger(debugger)

    def set_form_filler(self, filler: FormFiller) -> None:
        """Have it put the questions of MCP servers, and of their entries, before the user."""
        self._form_filler = filler
        self._parts.tool_environment.forms.filler = filler

    async def read_plugin_setup(self) -> PluginSetup:
        """Return the tool sources, the interpreter and the env file that are in force."""
        return (await asyncio.to_thread(self._parts.places.read_config)).plugins

    @property
    def sign_in(self) -> "SignIn":
        from toolchat.engine.sign_in import SignIn

        return SignIn(self._parts)

    @property
    def serving(self) -> "Serving":
        from toolchat.engine.serving import Serving

        return Serving(self._parts)

    def start_onboarding(self, conversation: Conversation) -> "Onboarding":
        from toolchat.engine.onboarding import Onboarding

        return Onboarding(conversation.model, self.settings, self._parts.credentials)

    def mask(self, text: str) -> str:
        """Hide every key that is known by now."""
        return self.settings.environment.masker.mask(text)

    @property
    def ask_level(self) -> AskLevel:
        return self._parts.gate.policy.ask_level

    def set_ask_level(self, level: AskLevel) -> None:
        self._parts.gate.policy.ask_level = level
        self._parts.events.publish(SettingsChanged())

    @property
    def limits(self) -> Limits:
        return self._parts.gate.limits

    def set_limits(self, limits: Limits) -> None:
        """Use other limits from the next call on, until toolchat ends, or raise ConfigError."""
        for name, limit in vars(limits).items():
            if limit < 1:
                raise ConfigError(f"limits.{name} must be at least 1.")
        self._parts.gate.limits = limits
        self._parts.events.publish(SettingsChanged())

    async def find_requested_session(self) -> SessionInfo | None:
        """Find the session that --resume or --continue means, if either was given."""
        options = self.settings.options
        if options.resume:
            return await self.sessions.find(options.resume)
        if not options.continue_latest:
            return None
        latest = await self.sessions.find_latest(self.path)
        if latest is None:
            raise ToolchatError(
                "This workspace has no session to continue. Leave out --continue to start one."
            )
        return latest

    async def open_request(self, conversation: Conversation) -> bool:
        """Start a session from the file that --request names. Tell whether that was given."""
        path = self.launch.options.request
        if path is None:
            return False
        await self._resumer.open_request(conversation, path)
        return True

    async def resume(
        self,
        conversation: Conversation,
        info: SessionInfo,
        *,
        at_launch: bool = False,
        keep_server: bool = False,
    ) -> None:
        """Go on with a session in its own setup, or raise ToolchatError and change nothing.

        With `at_launch`, the launch's options were meant for this session, and replace its own.
        The workspace may get other tools and rules, so it must have no other conversation.
        """
        await self._resumer.resume(conversation, info, at_launch=at_launch, keep_server=keep_server)

    @cached_property
    def _resumer(self) -> "Resumer":
        from toolchat.engine.resuming import Resumer

        return Resumer(self)

    async def reopen(
        self,
        conversation: Conversation,
        info: SessionInfo | None,
        settings: Settings,
        switched_off: set[str],
    ) -> None:
        """Go on in a session, or with None in a new one, with tools and rules built anew."""
        old = self._parts
        parts = await _build_checked(settings, self.sessions, self._keyring, old.open_transport)
        parts.gate.limits = old.gate.limits  # They hold until toolchat ends.
        for name in switched_off:
            parts.toolbox.set_enabled(name, False)

        await conversation.open_session(info, parts)
        self._use(parts)
        old.events.subscribe(parts.events.publish)  # Exit handlers may have something to say.
        try:  # The old tools end first, since they may hold a lock or a port that the new need.
            await old.catalog.close()
        finally:
            parts.events.publish(WorkspaceReopened())
            parts.events.publish(SettingsChanged())

    async def read_attachments(self, message: str) -> list[NoteAdded]:
        """Read the files that a message names with `@`, for `Conversation.send`."""
        return await asyncio.to_thread(read_attachments, message, self._parts.gate.policy)

    async def list_files(self) -> list[str]:
        """List the files that `@` can name, less those that git ignores, the shallow ones first.

        In a very large workspace, the list stops at a limit of files or of time.
        """
        return await asyncio.to_thread(self._list_files)

    def _list_files(self) -> list[str]:
        from toolchat.engine.file_list import list_files  # Most sessions never need its libraries.

        denied = self._parts.gate.policy.read_denied_paths(FILE_READER)
        return list_files(self.path, denied, self.settings.environment)

    async def undo(self) -> "UndoReport":
        """Take back the file changes of the latest turn that made some."""
        from toolchat.gate.undo.restore import undo_latest_turn

        gate = self._parts.gate
        folders = self.settings.environment.folders
        async with gate.changing:
            return await finish_in_thread(
                lambda: undo_latest_turn(gate.journal, self.path, gate.masker, folders)
            )

    async def has_sandbox(self) -> bool:
        """Tell whether shell commands are confined. The first call tries the sandbox out."""
        return await self.find_sandbox_problem() is None

    async def find_sandbox_problem(self) -> str | None:
        """Say why shell commands cannot be confined here, if they cannot."""
        return await asyncio.to_thread(lambda: self._parts.gate.sandbox.problem)

    async def find_keyring_problem(self) -> str | None:
        try:
            await asyncio.to_thread(self._parts.credentials.check_keyring)
        except KeyringError as error:
            return str(error)
        return None


async def _build_checked(
    settings: Settings,
    sessions: SessionLibrary,
    keyring: Keyring,
    open_transport: TransportFactory,
) -> Parts:
    parts = await asyncio.to_thread(build_parts, settings, sessions, keyring, open_transport)
    await asyncio.to_thread(parts.gate.policy.read_rules, parts.new_grants())
    await asyncio.to_thread(parts.gate.stubs.read)
    return parts
