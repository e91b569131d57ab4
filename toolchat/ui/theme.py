"""The two themes. Drawn text uses ANSI colour names, which each theme maps to its own shades."""

from rich.terminal_theme import TerminalTheme
from textual.color import Color
from textual.theme import Theme

ACCENT, MUTED, GOOD, CAUTION, BAD = "blue", "bright_black", "green", "yellow", "red"
EFFECT_STYLES = {"read": MUTED, "write": CAUTION, "irreversible": BAD}


def _themes(name: str, shades: str) -> tuple[Theme, TerminalTheme]:
    background, surface, line, muted, text, red, green, yellow, blue, magenta, cyan = shades.split()
    theme = Theme(
        name=name,
        dark=name == "dark",
        primary=blue,
        secondary=blue,
        accent=blue,
        warning=yellow,
        error=red,
        success=green,
        foreground=text,
        background=background,
        surface=surface,
        panel=line,
        variables={"text-muted": muted, "border": blue, "border-blurred": line},
    )
    hues = [Color.parse(shade).rgb for shade in (red, green, yellow, blue, magenta, cyan, text)]
    dark, grey = Color.parse(background).rgb, Color.parse(muted).rgb
    return theme, TerminalTheme(dark, hues[-1], [Color.parse(line).rgb, *hues], [grey, *hues])


DARK, DARK_ANSI = _themes(
    "dark", "#14171c #1e232b #39414d #8a94a3 #dde2e9 #f47c74 #7cc98a #e0b75f #6cb0f5 #c9a0f0 #6fcfd0"
)
LIGHT, LIGHT_ANSI = _themes(
    "light", "#fcfcfb #eeefef #c4c9cf #656e79 #1f242b #bf2b25 #1d7a35 #8c6200 #0b62c4 #7d42c9 #0b7880"
)
