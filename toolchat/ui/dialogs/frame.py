"""The box and the way out that the general dialogs share."""

from collections.abc import Sequence

from textual.binding import Binding
from textual.containers import Vertical
from textual.widget import Widget

from toolchat.ui.render.line import safe_content
from toolchat.ui.widgets.bar import Bar
from toolchat.ui.widgets.key_hint import KeyHint, format_hints

# These dismiss a dialog with None. In a text box with a selection, Ctrl+C copies that instead.
CLOSE_BINDING = Binding("escape,ctrl+c", "dismiss", show=False)

_CLOSE_HINT = KeyHint("esc", "close", "screen.dismiss")


def make_frame(
    title: str,
    *children: Widget,
    hints: Sequence[KeyHint],
    tall: bool = False,
    way_out: KeyHint = _CLOSE_HINT,
) -> Vertical:
    """Put widgets in a titled box, above a row of hints. A tall box takes the screen's height."""
    footer = Bar(format_hints(*hints, way_out))
    box = Vertical(*children, footer, classes="dialog tall" if tall else "dialog")
    box.border_title = safe_content(title)
    return box
