"""A screen whose footer lists the keys that apply just now, and on which the others do nothing."""

from collections.abc import Sequence
from typing import ClassVar, TypeVar

from textual.binding import Binding
from textual.screen import Screen

from toolchat.ui.dialogs.key_help import HELP, make_key_help
from toolchat.ui.widgets.footer import Footer
from toolchat.ui.widgets.key_hint import KeyHint, bind_also, bind_hints

BACK = KeyHint("esc", "back", "screen.back")

Result = TypeVar("Result")


class KeyedScreen(Screen[Result]):
    """Keys are bound with priority, so that those in a burst act in the order they were pressed."""

    KEYS: ClassVar[tuple[KeyHint, ...]] = ()
    """These are all of the screen's keys, as its help lists them. A subclass binds them itself."""

    BINDINGS = [
        *bind_hints(BACK, HELP),
        *bind_also(BACK, "^c"),
        Binding("question_mark", "list_keys", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.footer = Footer(pinned=HELP)

    def list_hints(self) -> Sequence[KeyHint]:
        """List the keys that apply just now, the most useful first."""
        raise NotImplementedError

    def show_hints(self) -> None:
        """Call this whenever `list_hints` may have changed."""
        self.footer.show_hints(*self.list_hints())

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        name = f"screen.{action}"
        if name == BACK.action or all(hint.action != name for hint in self.KEYS):
            return True
        return any(hint.action == name for hint in self.list_hints())

    def on_descendant_focus(self) -> None:
        self.show_hints()

    def action_back(self) -> None:
        self.dismiss()

    def action_list_keys(self) -> None:
        self.app.push_screen(make_key_help(self.KEYS))
