"""The inspector, for a session that is not toolchat's own to go on in."""

from toolchat.sessions.trace import AnyStep, CallStep
from toolchat.ui.inspector import keys
from toolchat.ui.inspector.screen import Inspector
from toolchat.ui.screens.step_actions import Fork
from toolchat.ui.widgets.key_hint import KeyHint, bind_hints

_RETRY = KeyHint("^r", "retry in a fork", "screen.retry", "retry this request in the chat")


class TapInspector(Inspector):
    """It runs no call again, since only the program has the tools."""

    KEYS = (_RETRY, *(hint for hint in keys.ALL if hint != keys.RUN_AGAIN))
    BINDINGS = [*bind_hints(_RETRY)]

    def list_hints(self) -> list[KeyHint]:
        hints = [hint for hint in super().list_hints() if hint != keys.RUN_AGAIN]
        if self.rows.current is None or self.detail.is_typing:
            return hints
        return [_RETRY, *hints]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "run_again" and super().check_action(action, parameters)

    def action_retry(self) -> None:
        self.start_on_current(self._retry)

    async def _retry(self, step: AnyStep) -> None:
        request = step.request if isinstance(step, CallStep) else None
        self.finish(Fork(await self._library.fork_at(self._info, self.trace, request or step)))
