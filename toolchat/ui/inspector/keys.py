"""The inspector's keys."""

from toolchat.ui.screens.keyed import BACK
from toolchat.ui.screens.trace_browser import READING_KEYS
from toolchat.ui.widgets.key_hint import KeyHint, bind_also, bind_hints

WHY = KeyHint("w", "why", "screen.explain", "say why it failed, and shrink the request")
EXPERIMENT = KeyHint(
    "a", "experiment", "screen.experiment", "send the request many times, and compare variants"
)
RUN_AGAIN = KeyHint("r", "run again", "screen.run_again", "run the call again, and compare")
FORK = KeyHint("k", "fork", "screen.fork", "fork here, after editing the message or the result")
FORK_WITH_MODEL = KeyHint("m", "other model", "screen.fork_with_model", "fork with another model")
SAVE_CASE = KeyHint("^s", "save case", "screen.save_case", "save the step as a case")

_STEP_KEYS = (WHY, EXPERIMENT, RUN_AGAIN, FORK, FORK_WITH_MODEL, SAVE_CASE)

ALL = (*_STEP_KEYS, *READING_KEYS, BACK)

# The inspector of an experiment's run has these too.
UNLISTED_BINDINGS = [*bind_also(WHY, "f12"), *bind_also(SAVE_CASE, "s")]

BINDINGS = [*bind_hints(*_STEP_KEYS), *UNLISTED_BINDINGS]
