"""How each state of a call looks, wherever calls are listed."""

from typing import Literal, NamedTuple

from toolchat.core.events import CallEnded, CallState
from toolchat.core.result_sources import mark_made_up
from toolchat.ui.theme import ACCENT, BAD, CAUTION, GOOD, MUTED

CardState = CallState | Literal["streaming", "waiting", "running", "hosted"]


class StateStyle(NamedTuple):
    """A state has a shape and a label too, so that none depends on colour alone."""

    shape: str
    colour: str
    label: str


STATE_STYLES: dict[CardState, StateStyle] = {
    "streaming": StateStyle("◌", ACCENT, "streaming"),
    "waiting": StateStyle("○", CAUTION, "waiting"),
    "running": StateStyle("●", ACCENT, "running"),
    "done": StateStyle("✓", GOOD, "done"),
    "failed": StateStyle("✗", BAD, "failed"),
    "invalid": StateStyle("✗", BAD, "invalid"),
    "unknown": StateStyle("?", BAD, "outcome unknown"),
    "denied": StateStyle("⊘", CAUTION, "denied"),
    "not_run": StateStyle("–", MUTED, "not run"),
    "cancelled": StateStyle("■", MUTED, "cancelled"),
    "skipped": StateStyle("↻", MUTED, "skipped as a repeat"),
    "hosted": StateStyle("◇", MUTED, "run by the provider"),
    "passed_on": StateStyle("→", ACCENT, "passed on"),
}
# A tick would say that toolchat saw a tool run.
_MADE_UP = StateStyle("≈", CAUTION, "made up")
_FROM_PROGRAM = StateStyle("←", GOOD, "answered by the program")


def choose_style(state: CardState, ended: CallEnded | None) -> StateStyle:
    if state == "done" and mark_made_up(ended):
        return _MADE_UP
    if state == "done" and ended is not None and ended.answered_by == "program":
        return _FROM_PROGRAM
    return STATE_STYLES[state]
