"""What a list or a search has left out, so that its answer can say so."""

from collections import Counter, defaultdict

_MAX_NAMES = 5
_MAX_NAME_CHARS = 150


class Omissions:
    def __init__(self) -> None:
        self.has_denied = False
        """Not even a count is kept, since that would tell of a denied folder."""
        self.has_git = False
        self.has_ignored = False
        self.secret_files = 0
        self._counts: Counter[str] = Counter()
        self._names: defaultdict[str, list[str]] = defaultdict(list)

    def add(self, kind: str, name: str) -> None:
        self._counts[kind] += 1
        if self._counts[kind] <= _MAX_NAMES:
            self._names[kind].append(name)

    def add_unreadable(self, name: str, error: OSError) -> None:
        self.add(f"what cannot be read ({error.strerror})", name)

    def describe(self, *, found_any: bool) -> list[str]:
        """Return a line for each kind. What git ignores is news only if nothing was found."""
        kinds = [f"{kind}: {self._list_names(kind)}" for kind in self._counts]
        if self.secret_files:
            kinds.append(f"secret files ({self.secret_files:,}); one given as path needs approval")
        if self.has_denied:
            kinds.append("what the user's rules deny")
        if self.has_ignored and not found_any:
            kinds.append("what .gitignore excludes; give it as path to look there")
        return [f"[left out: {kind}]" for kind in kinds]

    def _list_names(self, kind: str) -> str:
        names = ", ".join(_shorten(printable(name)) for name in self._names[kind])
        unnamed = self._counts[kind] - _MAX_NAMES
        if unnamed > 0:
            return f"{names} and {unnamed:,} more"
        return names


def printable(name: str) -> str:
    """Escape a name that would break its line, or that is not UTF-8."""
    name = name.encode(errors="surrogateescape").decode(errors="backslashreplace")
    return name.replace("\n", "\\n").replace("\r", "\\r")


def _shorten(name: str) -> str:
    if len(name) <= _MAX_NAME_CHARS:
        return name
    return name[:_MAX_NAME_CHARS] + "…"
