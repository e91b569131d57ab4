"""A folder to work in, with its tools, its policy and the store. It needs no model."""

import asyncio
from pathlib import Path

from toolchat.config.schema import AskLevel, Limits
from toolchat.config.settings import Settings
from toolchat.core.approval import Approver
from toolchat.core.broadcast import Subscriber, Unsubscribe
from toolchat.core.errors import ConfigError, ToolchatError
from toolchat.core.events import NoteAdded
from toolchat.core.status import SettingsChanged
from toolchat.engine.attachments import read_attachments
from toolchat.engine.conversation import Conversation
from toolchat.engine.exchange import Throttle, unthrottled
from toolchat.engine.onboarding import Onboarding
from toolchat.engine.parts import Parts, build_parts
from toolchat.engine.project import Project
from toolchat.gate.rules.matching import FILE_READER
from toolchat.gate.undo.restore import UndoReport, undo_latest_turn
from toolchat.providers.connection import open_openai_transport
from toolchat.providers.credentials import Keyring, KeyringError
from toolchat.providers.transport import TransportFactory
from toolchat.sessions.info import SessionInfo
from toolchat.util.threads import finish_in_thread


class Workspace:
    """It is used on the event loop, which none of its methods blocks. Close it when done."""

    def __init__(self, parts: Parts) -> None:
        self.settings = parts.settings
        self.tools = parts.toolbox
        self.sessions = parts.sessions
        self.project = Project(parts.trust)
        self._parts = parts
        self._conversations: list[Conversation] = []

    @classmethod
    async def open(
        cls,
        settings: Settings,
        *,
        keyring: Keyring | None = None,
        open_transport: TransportFactory = open_openai_transport,
    ) -> "Workspace":
        """Open a workspace, or raise ToolchatError for a mistyped rule or an unusable store."""
        parts = await asyncio.to_thread(build_parts, settings, keyring or Keyring(), open_transport)
        await asyncio.to_thread(parts.gate.policy.read_rules, parts.new_grants())
        await parts.sessions.open()
        return cls(parts)

    async def close(self) -> None:
        """Close every conversation, end every tool's process, and close the store."""
        closing = [conversation.close() for conversation in self._conversations]
        await asyncio.gather(self._parts.catalog.close(), *closing)
        await self.sessions.close()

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
        self._conversations.append(conversation)
        return conversation

    def start_onboarding(self, conversation: Conversation) -> Onboarding:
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

    async def undo(self) -> UndoReport:
        """Take back the file changes of the latest turn that made some."""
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
