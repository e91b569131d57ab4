"""The checks on a tool's name, which tools of every source share."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from toolchat.core.names import MAX_NAME_CHARS, flat_name
from toolchat.core.tools import ToolSpec
from toolchat.devtools.lint.findings import Fault

_SYNONYMS = [
    ("read", "open", "get", "fetch", "load", "show", "view", "retrieve"),
    ("find", "search", "lookup", "query"),
    ("delete", "remove", "erase", "drop", "rm"),
    ("create", "add", "new", "make"),
    ("update", "edit", "modify", "change", "set"),
    ("write", "save", "store", "put"),
    ("run", "execute", "exec"),
]
_OPPOSITES = [
    ("on", "off"),
    ("enable", "disable"),
    ("enabled", "disabled"),
    ("include", "exclude"),
    ("show", "hide"),
    ("asc", "desc"),
    ("ascending", "descending"),
    ("verbose", "quiet"),
    ("open", "closed"),
    ("allow", "deny"),
    ("public", "private"),
    ("active", "inactive"),
    ("upper", "lower"),
    ("start", "stop"),
    ("with", "without"),
]
_NEGATIONS = ("no", "not")

# The words of a name, with each one swapped for the first of its group.
Meaning = tuple[str, ...]


def find_refused_name(name: str, problem: str) -> Iterator[Fault]:
    if not re.fullmatch(r"[A-Za-z0-9_-]+", name):
        yield Fault(check="name", problem=problem, fix="use only ASCII letters, digits, _ and -")


def find_long_flat_name(spec: ToolSpec, fix: str) -> Iterator[Fault]:
    # In the flat name, two underscores stand for the dot.
    if len(spec.name) + 1 > MAX_NAME_CHARS:
        sent = flat_name(spec.name)
        yield Fault(
            check="long-name",
            problem=f"its flat name is over {MAX_NAME_CHARS} characters, so it is sent as {sent}",
            fix=fix,
        )


def count_repeats(names: Iterable[str]) -> dict[str, int]:
    return {name: count for name, count in Counter(names).items() if count > 1}


def find_look_alikes(specs: Sequence[ToolSpec]) -> dict[str, Fault]:
    """Give the fault of each tool whose name reads like an earlier one's, under that name."""
    faults = {}
    first_names: dict[Meaning, str] = {}
    for spec in specs:
        meaning = _meaning_of_tool(spec.name if spec.declaration else spec.short_name)
        first_name = first_names.setdefault(meaning or (spec.name,), spec.name)
        if first_name != spec.name:
            faults[spec.name] = Fault(
                check="look-alike",
                problem=f"its name reads like {first_name}",
                fix="merge the two, or name the difference",
            )
    return faults


def _meaning_of_tool(name: str) -> Meaning:
    """Give `read_file` and `fileOpen` the same meaning."""
    words = [_first_of_group(word, _SYNONYMS) for word in split_words(name)]
    return tuple(sorted(words))


def meaning_of_flag(name: str) -> Meaning:
    """Give a flag the same meaning as its opposite and its negation."""
    words = [word for word in split_words(name) if word not in _NEGATIONS]
    return tuple(_first_of_group(word, _OPPOSITES) for word in words)


def _first_of_group(word: str, groups: Sequence[Sequence[str]]) -> str:
    for group in groups:
        if word in group:
            return group[0]
    return word


def split_words(text: str) -> list[str]:
    """Split prose, snake_case or camelCase into words and numbers, in lower case."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)
    return re.findall(r"[a-z]+|\d+", spaced.lower())
