"""Shows a conversation's events and figures on the chat screen."""

from toolchat.core import events as ev
from toolchat.core.status import ModelProgress, SessionOpened, SettingsChanged
from toolchat.engine.conversation import Conversation
from toolchat.engine.workspace import Workspace
from toolchat.ui.chat.screen import ChatScreen
from toolchat.ui.tasks import Refresher, TaskRunner
from toolchat.util.formatting import format_count, format_dollars

_ACTIVITIES: dict[type[ev.Event], str] = {
    ev.TurnStarted: "Getting ready…",
    ev.RequestSent: "Waiting for the model…",
    ev.ReasoningDelta: "Reasoning…",
    ev.TextDelta: "Answering…",
    ev.CallStarted: "Receiving a call…",
    ev.CallReady: "Waiting…",
    ev.CallRunning: "Running…",
}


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
        self._last_kind: type[ev.Event] | None = None
        self._context_window: int | None = None
        self._window_refresher = Refresher(tasks, self._read_context_window)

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
        if type(event) in _ACTIVITIES:
            self._screen.status_line.show_activity(_ACTIVITIES[type(event)])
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
            case SettingsChanged() | ev.TurnEnded():
                # Either may come with another model, since a turn can choose the server's only one.
                self.refresh_context_window()
                self.show_status()
            case ev.TurnStarted() | ev.RequestSent() | ev.ReplyEnded():
                self.show_status()

    def refresh_context_window(self) -> None:
        self._window_refresher.request()

    async def _read_context_window(self) -> None:
        self._context_window = await self._conversation.model.read_context_window()
        self.show_status()

    def show_status(self) -> None:
        """Bring the figures in the header and the status line up to date."""
        status = self._conversation.status
        self._screen.show_header(
            self._conversation.model.server,
            self._describe_context(status.context_tokens),
            _describe_usage(status.session_usage),
        )
        self._screen.status_line.show_modes(self._list_modes(status.turn_usage))

    def _describe_context(self, tokens: int) -> str | None:
        if not tokens:
            return None
        if self._context_window is None:
            return f"context ~{format_count(tokens)}"
        return f"context {tokens / self._context_window:.0%}"

    def _list_modes(self, turn_usage: ev.Usage) -> list[str]:
        """List what the turn has spent, and each setting that is not the usual one."""
        controls = self._conversation.controls
        modes = []
        if turn_usage.total:
            modes.append(f"turn: {_describe_usage(turn_usage)}")
        if controls.choice.mode != "auto":
            modes.append(f"choice: {controls.choice}")
        if controls.allowed is not None:
            modes.append(f"only: {', '.join(controls.allowed)}")
        if controls.parallel is False:
            modes.append("one call a reply")
        if self._workspace.ask_level != "changes":
            modes.append(f"ask: {self._workspace.ask_level}")
        return modes


def _describe_usage(usage: ev.Usage) -> str | None:
    if not usage.total:
        return None
    parts = [f"{format_count(usage.total)} tokens"]
    if usage.cached:
        parts.append(f"({format_count(usage.cached)} cached)")
    if usage.cost is not None:
        parts.append(format_dollars(usage.cost))
    return " ".join(parts)
