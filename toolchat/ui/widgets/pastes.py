"""Stands a short label in for each long paste."""

import re

from toolchat.util.formatting import pluralize

MAX_UNFOLDED_LINES = 10
MAX_UNFOLDED_CHARS = 2000

# No keyboard has the figure space, so a label that is typed by hand is never taken for a paste.
LABEL_SPACE = "\u2007"
_LABEL = re.compile(rf"\[pasted{LABEL_SPACE}[\w,#{LABEL_SPACE}]+\]")


def is_long(text: str) -> bool:
    return len(text) > MAX_UNFOLDED_CHARS or _count_lines(text) > MAX_UNFOLDED_LINES


def _count_lines(text: str) -> int:
    return text.removesuffix("\n").count("\n") + 1


class Pastes:
    """Remembers every paste that it has folded, since undoing can bring a label back."""

    def __init__(self) -> None:
        self._texts: dict[str, str] = {}

    def fold(self, text: str) -> str:
        """Return the label for a text. Texts that differ never share one."""
        line_count = _count_lines(text)
        if line_count > 1:
            size = pluralize(line_count, "line")
        else:
            size = pluralize(len(text), "character")

        label = _write_label(size)
        number = 1
        while self._texts.setdefault(label, text) != text:
            number += 1
            label = _write_label(f"{size} #{number}")
        return label

    def fold_known(self, text: str) -> str:
        """Put its label in place of each earlier paste that a text still holds whole."""
        longest_first = sorted(self._texts.items(), key=lambda item: -len(item[1]))
        for label, pasted in longest_first:
            text = text.replace(pasted, label)
        return text

    def unfold(self, text: str) -> str:
        return _LABEL.sub(lambda label: self._texts.get(label[0], label[0]), text)

    def find_labels(self, text: str) -> list[tuple[int, int]]:
        """Return where each label in a text starts and ends."""
        if not self._texts:
            return []
        return [label.span() for label in _LABEL.finditer(text) if label[0] in self._texts]


def _write_label(size: str) -> str:
    return f"[pasted {size}]".replace(" ", LABEL_SPACE)
