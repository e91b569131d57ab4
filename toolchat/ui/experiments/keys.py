"""The keys of the experiment's screen."""

from textual.binding import Binding

from toolchat.ui.screens.browser import PAGE_KEYS, SCROLL
from toolchat.ui.screens.keyed import BACK
from toolchat.ui.widgets.key_hint import KeyHint, bind_hints

RUN = KeyHint("r", "run", "screen.run", "send the requests that the last line names")
STOP = BACK._replace(label="stop")
VARY = KeyHint("v", "add variant", "screen.vary", "add the first variant with one change")
BUILD_ON = KeyHint("b", "build on", "screen.build_on", "add the selected variant with one change")
HIT = KeyHint("h", "hit", "screen.choose_hit", "say what a hit is; it sends nothing")
COUNT = KeyHint("c", "count", "screen.choose_count", "set how many runs a variant gets at a time")
SELECT = KeyHint("↑↓ ←→", "select", help="select a variant, and one of its runs")
OPEN = KeyHint("enter", "open", "screen.open_run", "inspect the run, to see why or save a case")
GO_ON = KeyHint("k", "go on", "screen.go_on", "make the run the conversation, in a fork")
COPY = KeyHint("y", "copy", "screen.copy", "copy the results, with each variant's changes")
REMOVE = KeyHint("x", "remove", "screen.remove_variant", "remove the selected variant and its runs")

_OWN = (RUN, VARY, BUILD_ON, HIT, COUNT, OPEN, GO_ON, COPY, REMOVE)

ALL = (SELECT, *_OWN, SCROLL, *PAGE_KEYS, BACK._replace(help="stop the runs, or else go back"))

BINDINGS = (
    Binding("left", "select_run(-1)", show=False, priority=True),
    Binding("right", "select_run(1)", show=False, priority=True),
    *bind_hints(*_OWN),
)
