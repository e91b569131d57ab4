"""The inspector's keys."""

from textual.binding import Binding

from toolchat.ui.screens.browser import PAGE_KEYS, SCROLL
from toolchat.ui.screens.keyed import BACK
from toolchat.ui.screens.page_view import FOLD, FOLD_ALL, SELECT
from toolchat.ui.widgets.key_hint import KeyHint, bind_hints

TURN_PAGE = KeyHint("←→", "tabs", "screen.next_page", "turn to the previous or the next tab")
COPY = KeyHint("y", "copy", "screen.copy", "copy the page's text, or the selected part's")
RUN_AGAIN = KeyHint("r", "run again", "screen.run_again", "run the call again, and compare")
NEXT_FAILURE = KeyHint("f", "next failure", "screen.next_failure")
COPY_AS_CURL = KeyHint("c", "copy as curl", "screen.copy_as_curl", "copy the request as curl")
FORK = KeyHint("k", "fork", "screen.fork", "fork here, after editing the message or the result")
FORK_WITH_MODEL = KeyHint("m", "other model", "screen.fork_with_model", "fork with another model")
SAVE_CASE = KeyHint("s", "save case", "screen.save_case", "save the turn as a case")

_STEP_KEYS = (COPY, RUN_AGAIN, NEXT_FAILURE, COPY_AS_CURL, FORK, FORK_WITH_MODEL, SAVE_CASE)

ALL = (SELECT, TURN_PAGE, SCROLL, *PAGE_KEYS, FOLD, FOLD_ALL, *_STEP_KEYS, BACK)

BINDINGS = (
    Binding("enter", "go_to_page", show=False, priority=True),
    Binding("left", "previous_page", show=False, priority=True),
    Binding("right", "next_page", show=False, priority=True),
    *bind_hints(*_STEP_KEYS),
)
