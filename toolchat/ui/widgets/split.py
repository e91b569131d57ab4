"""Two widgets that share a space: side by side, or stacked where it is narrow."""

from textual import events
from textual.app import ComposeResult
from textual.widget import Widget

from toolchat.ui.widgets.still import Still

MIN_SIDE_BY_SIDE_WIDTH = 100
DEFAULT_SHARE = 45
MIN_SHARE = 20
MAX_SHARE = 80
SHRUNK_ROWS = 3


class Split(Still):
    """The side widget has a border towards the main one, which can be dragged."""

    def __init__(self, main: Widget, side: Widget) -> None:
        """The side starts hidden."""
        super().__init__()
        self.share = DEFAULT_SHARE
        """This is the side's part of the space, in percent."""
        self.is_stacked = False
        self.zoomed: Widget | None = None
        self._main = main
        self._side = side
        self._is_side_shown = False
        self._is_side_shrunk = False
        self._is_dragging = False
        side.display = False

    def compose(self) -> ComposeResult:
        yield self._main
        yield self._side

    def show_side(self, is_shown: bool) -> None:
        if is_shown != self._is_side_shown:
            self._is_side_shown = is_shown
            self.zoom(None)

    def shrink_side(self, is_shrunk: bool) -> None:
        """Leave a stacked side only a few rows, unless the user has chosen its size."""
        if is_shrunk != self._is_side_shrunk:
            self._is_side_shrunk = is_shrunk
            self._arrange()

    def zoom(self, widget: Widget | None) -> None:
        """Give all the space to one of the two, or with None share it again."""
        self.zoomed = widget
        self._arrange()

    def set_share(self, share: int) -> None:
        self.share = max(MIN_SHARE, min(MAX_SHARE, share))
        self._arrange()

    def _arrange(self) -> None:
        self._main.display = self.zoomed is not self._side
        self._side.display = self._is_side_shown and self.zoomed is not self._main
        self.set_class(self.is_stacked, "-stacked")
        self.set_class(self.zoomed is not None, "-zoomed")

        size = "100%" if self.zoomed is self._side else f"{self.share}%"
        self._side.styles.width = "100%" if self.is_stacked else size
        self._side.styles.height = size if self.is_stacked else "100%"
        may_shrink = self.is_stacked and self.zoomed is None and self.share == DEFAULT_SHARE
        if may_shrink and self._is_side_shrunk:
            self._side.styles.height = SHRUNK_ROWS

    def on_resize(self) -> None:
        is_stacked = self.size.width < MIN_SIDE_BY_SIDE_WIDTH
        if is_stacked != self.is_stacked:
            self.is_stacked = is_stacked
            self._arrange()

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if self.zoomed is not None or not self._side.display:
            return
        side = self._side.region
        if self.is_stacked:
            self._is_dragging = event.screen_y == side.y
        else:
            self._is_dragging = event.screen_x == side.x
        if self._is_dragging:
            self.capture_mouse()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if not self._is_dragging:
            return
        if not event.button:
            # The button came up where the widget could not hear of it, as under a dialog.
            self.on_mouse_up()
            return
        self.screen.clear_selection()
        region = self.region
        if self.is_stacked:
            self.set_share(round(100 * (region.bottom - event.screen_y) / region.height))
        else:
            self.set_share(round(100 * (region.right - event.screen_x) / region.width))

    def on_mouse_up(self) -> None:
        if self._is_dragging:
            self._is_dragging = False
            self.release_mouse()
