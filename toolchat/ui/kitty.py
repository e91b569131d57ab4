"""Asks a terminal with the kitty keyboard protocol where each key is, which Textual does not."""

import re

from textual._xterm_parser import XTermParser
from textual.events import Key

_TURN_ON = re.compile(r"\x1b\[>(?P<flags>\d+)u")
_REPORT_ALTERNATE_KEYS = 0b100

# A key's code may be followed by its code with Shift, and by that of its place on a US layout.
_KEY_WITH_ALTERNATES = re.compile(
    r"\x1b\[(?P<code>\d+):\d*(?::(?P<base>\d*))?(?P<rest>(?:;(?P<modifiers>\d*)[\d:;]*)?[u~])"
)
_ALT_AND_CTRL = 0b110
# A layout of Latin letters, such as Dvorak, has its own place for every shortcut.
_FIRST_NON_LATIN_LETTER = 0x370
# Keys that type nothing have their codes from here on.
_FIRST_FUNCTION_KEY = 0xE000


def ask_for_alternate_keys(output: str) -> str:
    """Add that request to the sequence that turns the protocol on. Other output stays as it is."""
    match = _TURN_ON.fullmatch(output)
    if match is None:
        return output
    return f"\x1b[>{int(match['flags']) | _REPORT_ALTERNATE_KEYS}u"


class KeyParser(XTermParser):
    """Names Ctrl or Alt with a letter of another script by the key's place, on any layout."""

    def _parse_extended_key(self, sequence: str) -> list[Key] | None:  # type: ignore[override]
        # Textual's parser raises on alternate keys.
        match = _KEY_WITH_ALTERNATES.fullmatch(sequence)
        if match is not None:
            sequence = f"\x1b[{_choose_code(match)}{match['rest']}"
        return super()._parse_extended_key(sequence)


def _choose_code(key: re.Match[str]) -> str:
    modifiers = int(key["modifiers"] or 1) - 1
    is_non_latin = _FIRST_NON_LATIN_LETTER <= int(key["code"]) < _FIRST_FUNCTION_KEY
    if key["base"] and is_non_latin and modifiers & _ALT_AND_CTRL:
        return key["base"]
    return key["code"]
