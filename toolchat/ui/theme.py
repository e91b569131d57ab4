"""The two themes. Drawn text uses ANSI colour names, which each theme maps to its own shades."""

from pathlib import Path, PurePath
from typing import NamedTuple

from rich.terminal_theme import TerminalTheme
from textual.color import Color
from textual.theme import Theme

STYLE_SHEETS: list[str | PurePath] = [
    Path(__file__).with_name("styles") / f"{name}.tcss"
    for name in ("base", "panes", "chat", "dialogs", "approval", "browser")
]

ACCENT = "blue"
MUTED = "bright_black"
BORDER = "black"
GOOD = "green"
CAUTION = "yellow"
BAD = "red"

# Rows are drawn once for both themes, so two ANSI names that no text uses carry a diff's tints.
ADDED_BACKGROUND = "bright_yellow"
REMOVED_BACKGROUND = "bright_white"

EFFECT_STYLES = {"read": MUTED, "write": CAUTION, "irreversible": BAD}


class _Palette(NamedTuple):
    background: str
    surface: str
    border: str
    muted: str
    text: str
    red: str
    green: str
    yellow: str
    blue: str
    magenta: str
    cyan: str
    added: str
    removed: str


_DARK_PALETTE = _Palette(
    background="#14171c",
    surface="#1e232b",
    border="#39414d",
    muted="#8a94a3",
    text="#dde2e9",
    red="#f47c74",
    green="#7cc98a",
    yellow="#e0b75f",
    blue="#6cb0f5",
    magenta="#c9a0f0",
    cyan="#6fcfd0",
    added="#1b3324",
    removed="#3d2024",
)
_LIGHT_PALETTE = _Palette(
    background="#fcfcfb",
    surface="#eeefef",
    border="#c4c9cf",
    muted="#656e79",
    text="#1f242b",
    red="#bf2b25",
    green="#1d7a35",
    yellow="#8c6200",
    blue="#0b62c4",
    magenta="#7d42c9",
    cyan="#0b7880",
    added="#dcf3df",
    removed="#fbe2e0",
)


def _make_theme(name: str, palette: _Palette) -> Theme:
    return Theme(
        name=name,
        dark=name == "dark",
        primary=palette.blue,
        secondary=palette.blue,
        accent=palette.blue,
        warning=palette.yellow,
        error=palette.red,
        success=palette.green,
        foreground=palette.text,
        background=palette.background,
        surface=palette.surface,
        panel=palette.border,
        variables={
            "text-muted": palette.muted,
            "border": palette.blue,
            "border-blurred": palette.border,
        },
    )


def _make_ansi_theme(palette: _Palette) -> TerminalTheme:
    normal = {
        "black": palette.border,
        "red": palette.red,
        "green": palette.green,
        "yellow": palette.yellow,
        "blue": palette.blue,
        "magenta": palette.magenta,
        "cyan": palette.cyan,
        "white": palette.text,
    }
    bright = normal | {"black": palette.muted, "yellow": palette.added, "white": palette.removed}
    return TerminalTheme(
        background=_to_rgb(palette.background),
        foreground=_to_rgb(palette.text),
        normal=[_to_rgb(shade) for shade in normal.values()],
        bright=[_to_rgb(shade) for shade in bright.values()],
    )


def _to_rgb(shade: str) -> tuple[int, int, int]:
    return Color.parse(shade).rgb


DARK = _make_theme("dark", _DARK_PALETTE)
DARK_ANSI = _make_ansi_theme(_DARK_PALETTE)
LIGHT = _make_theme("light", _LIGHT_PALETTE)
LIGHT_ANSI = _make_ansi_theme(_LIGHT_PALETTE)
