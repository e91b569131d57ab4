"""Makes the keys that are bound by their Latin names work on a Cyrillic layout too."""

from textual.app import App, ReturnType
from textual.keys import key_to_character

# The rows of ЙЦУКЕН, each above the keys that it shares with QWERTY.
_LETTER_ROWS = (
    ("йцукенгшщз", "qwertyuiop"),
    ("фывапролд", "asdfghjkl"),
    ("ячсмить", "zxcvbnm"),
    # Ukrainian and Belarusian each put a letter of their own on one of these keys.
    ("іў", "so"),
)

_SIGNS = {
    "х": "left_square_bracket",
    "Х": "left_curly_bracket",
    "ъ": "right_square_bracket",
    "Ъ": "right_curly_bracket",
    "ї": "right_square_bracket",
    "Ї": "right_curly_bracket",
    "ж": "semicolon",
    "Ж": "colon",
    "э": "apostrophe",
    "Э": "quotation_mark",
    "є": "apostrophe",
    "Є": "quotation_mark",
    "б": "comma",
    "Б": "less_than_sign",
    "ю": "full_stop",
    "Ю": "greater_than_sign",
    "ё": "grave_accent",
    "Ё": "tilde",
    "ґ": "backslash",
    "Ґ": "vertical_line",
    "full_stop": "slash",
    "comma": "question_mark",
}


def _map_keys() -> dict[str, str]:
    latin_names = dict(_SIGNS)
    for cyrillic, latin in _LETTER_ROWS:
        latin_names.update(zip(cyrillic, latin, strict=True))
        latin_names.update(zip(cyrillic.upper(), latin.upper(), strict=True))
    return latin_names


_LATIN_NAMES = _map_keys()


def latin_key(key: str) -> str | None:
    """Name the key at the same place on a Latin layout, such as `ctrl+y` for `ctrl+н`."""
    modifiers, plus, name = key.rpartition("+")
    if name not in _LATIN_NAMES:
        return None
    return modifiers + plus + _LATIN_NAMES[name]


class AnyLayoutApp(App[ReturnType]):
    """Tries a key's Latin name if nothing is bound to its own.

    The event is not changed, so a letter that is typed as text stays itself. A shortcut whose
    place the terminal has reported comes with its Latin name already, from `KeyParser`.
    """

    async def _check_bindings(self, key: str, priority: bool = False) -> bool:
        # Textual looks every binding up here.
        if await super()._check_bindings(key, priority):
            return True
        latin = latin_key(key)
        if latin is None or self._is_text(key):
            return False
        return await super()._check_bindings(latin, priority)

    def _is_text(self, key: str) -> bool:
        focused = self.focused
        return focused is not None and focused.check_consume_key(key, key_to_character(key))
