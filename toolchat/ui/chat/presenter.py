"""Shows a conversation's events and figures on the chat screen."""

import asyncio
import sys
from collections.abc import Sequence
from importlib import import_module

from toolchat.config.set_fields import SetField
from toolchat.core import events as ev
from toolchat.core.status import (
    ModelProgress,
    OfferingsChanged,
    SessionOpened,
    SettingsChanged,
    ToolsChanged,
)
from toolchat.core.tools import ToolSpec
from toolchat.engine.conversation import Conversation, SessionStatus
from toolchat.engine.workspace import Workspace
from toolchat.ui.chat.activity import Activity
from toolchat.ui.chat.greeting import suggest_first_message
from toolchat.ui.chat.header import Facts
from toolchat.ui.chat.screen import ChatScreen
from toolchat.ui.tasks import Refresher, TaskRunner
from toolchat.util.formatting import format_count, format_dollars, pluralize
from toolchat.util.text import one_line

MAX_FIELDS_CHARS = 24

_APPROVAL_MODULE = "toolchat.ui.dialogs.approval"


class Presenter:
    """Keeps the panes and the bars up to date, once `observe` is subscribed to the conversation."""

    def __init__(
        self,
        workspace: Workspace,
        conversation: Conversation,
        screen: ChatScreen,
        tasks: TaskRunner,
    ) -> None:
        self._workspace = workspace
        self._conversation = conversation
        self._screen = screen
        self._tasks = tasks
        self._activity = Activity()
        self._last_kind: type[ev.Event] | None = None
        self._context_window: int | None = None
        self._has_sandbox: bool | None = None
        self._tool_count: int | None = None
        self._has_looked_for_tools = False
        self._window_refresher = Refresher(tasks, self._read_context_window)
        self._offerings_refresher = Refresher(tasks, self._refresh_offerings)

    def observe(self, event: ev.Event) -> None:
        self._screen.panes.apply(event)
        # Thousands of deltas come in a second, and only the first of a run can change a bar.
        is_same_kind = type(event) is self._last_kind
        if is_same_kind and isinstance(event, ev.DELTAS):
            return
        self._last_kind = type(event)
        # A turn that is stopped by quitting has its last events after the screen has gone.
        if self._screen.is_attached:
            self._react(event)

    def _react(self, event: ev.Event) -> None:
        activity = self._activity.follow(event)
        if activity is not None:
            self._screen.status_line.show_activity(activity)
        match event:
            case ModelProgress():
                self._screen.status_line.show_progress(event.text)
            case ev.SavingChanged(problem=""):
                self._screen.show_banner(None)
            case ev.SavingChanged():
                warning = "NOT SAVED, and no change will run until it is."
                self._screen.show_banner(f"{warning} {event.problem}")
            case SessionOpened():
                self._screen.show_session(event.past)
                self.show_status()
            case ToolsChanged():
                self.show_tools()
                self._offerings_refresher.request()
            case OfferingsChanged():
                self._offerings_refresher.request()
            case SettingsChanged():
                self._screen.panes.show_limits(self._workspace.limits)
                self.refresh_context_window()
                # A session is resumed before any tool has begun to load.
                if self._has_looked_for_tools:
                    self.show_tools()
                else:
                    self.show_status()
            case ev.TurnEnded():
                self._screen.show_turn_failed(event.outcome == "failed")
                # A turn can choose the server's only model.
                self.refresh_context_window()
                self.show_status()
            case ev.TurnStarted() | ev.RequestSent() | ev.ReplyEnded() | ev.CallTyped():
                self.show_status()
            case ev.CallStarted():
                self._screen.refresh_keys()
                self._load_approval_dialog()

    def _load_approval_dialog(self) -> None:
        """Do so while the first call streams, so that neither it nor a key waits for that."""
        if _APPROVAL_MODULE not in sys.modules:
            self._tasks.start(asyncio.to_thread, import_module, _APPROVAL_MODULE)

    def refresh_context_window(self) -> None:
        self._window_refresher.request()

    async def _read_context_window(self) -> None:
        self._context_window = await self._conversation.model.read_context_window()
        self.show_status()

    async def _refresh_offerings(self) -> None:
        await self._workspace.offerings.refresh()
        if self._screen.is_attached and self._workspace.offerings.has_servers:
            self._screen.composer.renew_list()

    async def show_sandbox(self) -> None:
        self._has_sandbox = await self._workspace.has_sandbox()
        self.show_status()

    def show_tools(self) -> None:
        """Count the tools that the model gets, and suggest a first message that fits them."""
        self._has_looked_for_tools = True
        namespaces = self._workspace.tools.namespaces
        tools = self._list_offered_tools()
        loading = [namespace.name for namespace in namespaces if namespace.state == "loading"]
        self._screen.status_line.show_loading(loading)
        if self._conversation.own_request is not None:
            self._tool_count = len(self._conversation.own_request.tools)
            self._screen.suggest_nothing()
        elif tools or not loading:
            self._tool_count = len(tools)
            shipped = [namespace.name for namespace in namespaces if namespace.kind == "shipped"]
            self._screen.suggest(suggest_first_message(tools, shipped))
        else:
            self._tool_count = None
        self.show_status()

    def _list_offered_tools(self) -> list[ToolSpec]:
        toolbox = self._workspace.tools
        server = self._conversation.model.server
        if server is None:
            return [spec for spec in toolbox.specs if toolbox.is_enabled(spec.name)]
        return toolbox.enabled_for(server.profile)

    def show_status(self) -> None:
        """Bring the header, the status line and the footer up to date."""
        status = self._conversation.status
        settings = self._workspace.settings
        facts = Facts(
            server=self._conversation.model.server,
            workspace=settings.environment.folders.abbreviate(settings.workspace),
            ask_level=self._workspace.ask_level,
            has_sandbox=self._has_sandbox,
            tool_count=self._tool_count,
            has_own_request=self._conversation.own_request is not None,
            context=self._describe_context(status.context_tokens),
            usage=describe_usage(status.session_usage),
        )
        self._screen.header.show(facts)
        self._screen.status_line.show_turn(_describe_turn(status), self._list_modes())
        self._screen.show_limit_reached(status.reached_limit is not None)

    def _describe_context(self, tokens: int) -> str:
        if not tokens:
            return ""
        if self._context_window is None:
            return f"context ~{format_count(tokens)}"
        return f"context {format_count(tokens)} of {format_count(self._context_window)}"

    def _list_modes(self) -> list[str]:
        """List each control and setting that is not the usual one."""
        controls = self._conversation.controls
        modes = []
        if controls.choice.mode != "auto":
            modes.append(f"choice: {controls.choice}")
        if controls.allowed is not None:
            modes.append(f"only: {', '.join(controls.allowed)}")
        if controls.parallel is not None:
            modes.append("parallel calls" if controls.parallel else "one call a reply")

        model = self._conversation.model
        if not model.profile.stream:
            modes.append("no stream")
        if model.choice.set_fields:
            modes.append(self._describe_fields(model.choice.set_fields))
        return modes

    def _describe_fields(self, fields: Sequence[SetField]) -> str:
        """A long list would push the cost out of the status line."""
        listed = self._workspace.mask(" ".join(map(str, fields)))
        if len(listed) > MAX_FIELDS_CHARS:
            return f"{pluralize(len(fields), 'field')} set"
        return f"set: {one_line(listed, MAX_FIELDS_CHARS)}"


def _describe_turn(status: SessionStatus) -> str:
    """In the first turn, the session's figures say it all."""
    if status.turn_usage.total in (0, status.session_usage.total):
        return ""
    return f"turn: {describe_usage(status.turn_usage)}"


def describe_usage(usage: ev.Usage) -> str:
    if not usage.total:
        return ""
    parts = [f"{format_count(usage.total)} tokens"]
    cache = []
    if usage.cached:
        cache.append(f"{format_count(usage.cached)} cached")
    if usage.cache_written:
        cache.append(f"{format_count(usage.cache_written)} to cache")
    if cache:
        parts.append(f"({', '.join(cache)})")
    if usage.cost is not None:
        parts.append(format_dollars(usage.cost))
    return " ".join(parts)
