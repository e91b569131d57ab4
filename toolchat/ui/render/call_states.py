"""How each state of a call looks, wherever calls are listed."""

from typing import Literal, NamedTuple

from toolchat.core.events import CallState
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
}
