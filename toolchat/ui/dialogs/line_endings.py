"""Takes text through a text box, which knows one kind of line break, without losing the others."""

from collections import Counter
from difflib import SequenceMatcher

_USUAL_ENDINGS = ("\n", "\r\n", "\r")


def to_plain_lines(text: str) -> str:
    """Write each break as a newline. A text box also breaks at a form feed and the like."""
    return "\n".join(line for line, _ending in _split(text))


def restore_endings(original: str, edited: str) -> str:
    """Give each line the break that it had. A new line gets the one that is most common."""
    old = _split(original)
    counts = Counter(ending for _line, ending in old if ending in _USUAL_ENDINGS)
    usual_ending = max(_USUAL_ENDINGS, key=counts.__getitem__)

    lines = edited.split("\n")
    endings = [usual_ending] * len(lines)
    if any(ending not in (usual_ending, "") for _line, ending in old):
        matcher = SequenceMatcher(None, [line for line, _ending in old], lines)
        for _tag, old_start, old_end, start, end in matcher.get_opcodes():
            for index, (_line, ending) in zip(
                range(start, end), old[old_start:old_end], strict=False
            ):
                endings[index] = ending or usual_ending
    endings[-1] = ""
    return "".join(line + ending for line, ending in zip(lines, endings, strict=True))


def _split(text: str) -> list[tuple[str, str]]:
    """List each line with the break after it. The last has none, and may be empty."""
    pairs = []
    for line, whole in zip(text.splitlines(), text.splitlines(keepends=True), strict=True):
        pairs.append((line, whole.removeprefix(line)))
    if not pairs or pairs[-1][1]:
        pairs.append(("", ""))
    return pairs
