"""The keys of the experiment's screen."""

from textual.binding import Binding

from toolchat.ui.screens.browser import PAGE_KEYS, SCROLL
from toolchat.ui.screens.keyed import BACK
from toolchat.ui.widgets.key_hint import KeyHint, bind_also, bind_hints

RUN = KeyHint("r", "run", "screen.run", "send the requests that the last line names")
STOP = BACK._replace(label="stop")
VARY = KeyHint("v", "add variant", "screen.vary", "add the first variant with one change")
BUILD_ON = KeyHint("b", "build on", "screen.build_on", "add the selected variant with one change")
HIT = KeyHint("h", "hit", "screen.choose_hit", "say what a hit is; it sends nothing")
COUNT = KeyHint("t", "times", "screen.choose_count", "set how many times a variant runs")
SELECT = KeyHint("↑↓ ←→", "select", help="select a variant, and one of its runs")
INSPECT = KeyHint("enter", "inspect", "screen.inspect", "inspect the run, to ask why or save it")
FORK = KeyHint("k", "fork", "screen.fork", "fork the session, with this run as its reply")
COPY = KeyHint("y", "copy", "screen.copy", "copy the results, with each variant's changes")
DELETE = KeyHint("del", "delete", "screen.delete", "delete the selected variant and its runs")

_OWN = (RUN, VARY, BUILD_ON, HIT, COUNT, INSPECT, FORK, COPY, DELETE)

ALL = (SELECT, *_OWN, SCROLL, *PAGE_KEYS, BACK._replace(help="stop the runs, or else go back"))

BINDINGS = (
    Binding("left", "select_run(-1)", show=False, priority=True),
    Binding("right", "select_run(1)", show=False, priority=True),
    *bind_hints(*_OWN),
    *bind_also(INSPECT, "i", "f2"),
    *bind_also(COUNT, "c"),
    *bind_also(DELETE, "x"),
)
