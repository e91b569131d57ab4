"""The keys that a screen names in its footer."""

from typing import NamedTuple

from textual.binding import Binding
from textual.content import Content

HINT_SEPARATOR = "  "

_KEY_NAMES = {"esc": "escape", "del": "delete", "←": "left", "→": "right"}


class KeyHint(NamedTuple):
    """A key and what it does. Its parts go into markup, so they must be our own text."""

    key: str
    """The key is spelled as it is shown, with `^` for Ctrl."""
    label: str
    action: str | None = None
    """A click on the label runs this action, such as `screen.dismiss`."""
    help: str = ""
    """A list of all the keys has room for these words in place of the label."""


def format_hints(*hints: KeyHint) -> Content:
    return Content.from_markup(HINT_SEPARATOR.join(map(_to_markup, hints)))


def _to_markup(hint: KeyHint) -> str:
    label_tag = "$text-muted" if hint.action is None else f"@click={hint.action}"
    return f"[b]{hint.key}[/] [{label_tag}]{hint.label}[/]"


def bind_hints(*hints: KeyHint) -> list[Binding]:
    """Make a screen's bindings for its hints. They work whichever widget has the focus."""
    bindings = []
    for hint in hints:
        if hint.action is not None:
            key = _KEY_NAMES.get(hint.key, hint.key).replace("^", "ctrl+")
            action = hint.action.removeprefix("screen.")
            bindings.append(Binding(key, action, show=False, priority=True))
    return bindings


def bind_also(hint: KeyHint, *keys: str) -> list[Binding]:
    """Give a hint's action more keys, which neither the footer nor the help lists."""
    return bind_hints(*(hint._replace(key=key) for key in keys))
