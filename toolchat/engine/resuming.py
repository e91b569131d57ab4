"""Opens a stored session in the setup that it had, or a new one from a request file."""

import asyncio
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from toolchat.config.restoring import restore
from toolchat.config.settings import Settings
from toolchat.config.setup import Setup
from toolchat.core.events import Level, Notice
from toolchat.engine.conversation import Conversation
from toolchat.engine.parts import Parts
from toolchat.engine.running_chat import RunningChat
from toolchat.engine.setup_saver import is_stored_as
from toolchat.sessions.info import SessionInfo, workspace_key
from toolchat.sessions.library import SessionLibrary
from toolchat.sessions.setup_query import read_setup

_KEY_WITHHELD = (
    "{} is not sent to this session's server, which the launch did not choose. "
    "To send it, name the server with --base-url or --profile."
)
_STRICT_UNUSED = "--strict and --no-strict do not change the tools of a request of your own."
_CHANGES_NOT_IMPORTED = (
    "An import keeps no --model, --effort or --set, so unless you give them the request has its "
    "own. The inspector shows what was last sent."
)
_OTHER_WORKSPACE = "This session began in {}. Plugins and rules work in the current workspace."


class ResumableWorkspace(Protocol):
    """The part of a `Workspace` that resuming needs."""

    launch: Settings
    sessions: SessionLibrary

    @property
    def parts(self) -> Parts: ...

    async def reopen(
        self,
        conversation: Conversation,
        info: SessionInfo | None,
        settings: Settings,
        switched_off: set[str],
    ) -> None: ...


class Resumer:
    """A workspace keeps one, which remembers what the last session brought along."""

    def __init__(self, workspace: ResumableWorkspace) -> None:
        self._workspace = workspace
        self._launch = workspace.launch
        self._sessions = workspace.sessions
        self._masker = workspace.launch.environment.masker
        self._restored = Setup()

    async def open_request(self, conversation: Conversation, path: Path) -> None:
        from toolchat.engine.request_loading import load_request_file
        from toolchat.engine.request_session import (
            describe_mcp_keys,
            hide_mcp_keys,
            list_file_warnings,
            list_first_events,
        )

        await conversation.model.find_key()  # It must be known, to be masked in the request.
        file = await asyncio.to_thread(load_request_file, path, self._launch.options.api)
        unmasked_pieces = await asyncio.to_thread(hide_mcp_keys, file, self._masker)
        events = await asyncio.to_thread(list_first_events, file, self._masker)
        info = await self._sessions.store_new(self._workspace.parts.settings.workspace, events)
        self._sessions.send_unmasked(info.id, unmasked_pieces)
        await conversation.open_session(info)

        key_warning = describe_mcp_keys(file)
        if key_warning is not None:
            self._tell(key_warning, "warning")
        server = self._launch.server
        for warning in list_file_warnings(file, None if server is None else server.profile):
            self._tell(warning, "warning")
        self._warn_of_request(conversation)

    async def resume(
        self, conversation: Conversation, info: SessionInfo, *, at_launch: bool, keep_server: bool
    ) -> None:
        remembered = await asyncio.to_thread(read_setup, self._sessions.database, info.id)
        await self._restore(
            conversation, info, remembered, at_launch=at_launch, keep_server=keep_server
        )
        if conversation.own_request is None:
            return
        if at_launch:
            conversation.own_request.require_api(self._launch.options.api)
        elif remembered is None or not remembered.has_server:
            await conversation.drop_changes(
                keep_model=keep_server, keep_prompt=remembered is not None
            )
        if remembered is not None and remembered.origin == "imported":
            self._tell(_CHANGES_NOT_IMPORTED, "info")
        self._warn_of_request(conversation)

    async def _restore(
        self,
        conversation: Conversation,
        info: SessionInfo,
        remembered: Setup | None,
        *,
        at_launch: bool,
        keep_server: bool,
    ) -> None:
        environment = self._launch.environment
        current = conversation.setup
        is_same = not at_launch and is_stored_as(current, remembered, self._masker)
        if remembered is None or is_same:
            await conversation.open_session(info)
            self._warn_of_other_workspace(info)
            return

        chat = RunningChat(
            launch=self._launch.options,
            setup=current,
            restored=self._restored,
            ask_level=self._workspace.parts.gate.policy.ask_level,
        )
        given = self._launch.options
        if not at_launch:
            given = chat.choose_options(remembered, keep_server=keep_server)
            remembered = chat.complete_address(remembered)
        restored = await asyncio.to_thread(restore, remembered, given, environment, info.id)
        switched_off = chat.own_switched_off.union(restored.taken.switched_off)
        settings = restored.settings
        if restored.taken.model:  # It has taken the place of TOOLCHAT_MODEL.
            from_variables = settings.options.from_variables - {"model"}
            options = replace(settings.options, from_variables=from_variables)
            settings = replace(settings, options=options)
        await self._workspace.reopen(conversation, info, settings, switched_off)

        self._restored = chat.find_restored(restored.taken)
        for notice in restored.notices:
            self._tell(notice.text, notice.level)
        self._warn_of_other_workspace(info)
        variable = conversation.model.withheld_key_variable
        if variable is not None and restored.taken.has_server:
            self._tell(_KEY_WITHHELD.format(variable), "warning")

    def _warn_of_other_workspace(self, info: SessionInfo) -> None:
        if info.workspace != workspace_key(self._workspace.parts.settings.workspace):
            self._tell(_OTHER_WORKSPACE.format(info.workspace), "warning")

    def _warn_of_request(self, conversation: Conversation) -> None:
        assert conversation.own_request is not None
        for warning in conversation.own_request.warnings:
            self._tell(warning, "warning")
        if self._launch.options.strict is not None:
            self._tell(_STRICT_UNUSED, "warning")

    def _tell(self, text: str, level: Level) -> None:
        self._workspace.parts.events.publish(Notice(self._masker.mask(text), level))
