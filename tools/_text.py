"""Text files that keep their byte order mark and line endings through a change."""

import re
from dataclasses import dataclass
from pathlib import Path

from toolchat import ToolError

MOST_READ_BYTES = 500 * 1024
MOST_CHANGED_BYTES = 10 * 1024 * 1024
_BOM = "\ufeff"
_BREAK = re.compile(r"\r\n|\r|\n")


@dataclass(frozen=True)
class Text:
    raw: str

    def encoded(self) -> bytes:
        return self.raw.encode()

    def lines(self) -> list[str]:
        """The same whatever the file's mark and endings."""
        return re.findall(r"[^\n]*\n|[^\n]+", _BREAK.sub("\n", self.raw.removeprefix(_BOM)))

    def replaced_by(self, content: str) -> "Text":
        mark = _BOM if self.raw.startswith(_BOM) else ""
        return Text(mark + _with_endings_of(self.raw, content.removeprefix(mark)))

    def edited(self, old: str, new: str, *, everywhere: bool) -> "Text":
        if not old:
            raise ToolError("old is empty; give the passage to replace")
        passage = re.compile(r"(?:\r\n|\r(?!\n)|(?<!\r)\n)".join(map(re.escape, _BREAK.split(old))))
        first = passage.search(self.raw)
        if first is None:
            raise ToolError("old does not occur in the file; read it again and copy the passage exactly")
        if not everywhere and passage.search(self.raw, first.start() + 1):
            raise ToolError("old occurs more than once; add the lines around it, or set replace_all")
        usual = _with_endings_of(self.raw, new)
        return Text(passage.sub(lambda m: _with_endings_of(m[0], new) if _BREAK.search(m[0]) else usual, self.raw))


def _with_endings_of(model: str, text: str) -> str:
    endings = _BREAK.findall(model)
    return _BREAK.sub(max(dict.fromkeys(endings), key=endings.count), text) if endings else text


def load(path: Path, name: str, most_bytes: int = MOST_READ_BYTES) -> Text:
    if not path.is_file():
        raise ToolError(f"{name} {'is not a regular file' if path.exists() else 'does not exist'}")
    if (size := path.stat().st_size) > most_bytes:
        raise ToolError(f"{name} is {size // 1024:,} KB, past the limit of {most_bytes // 1024:,} KB")
    try:
        raw = path.read_bytes().decode()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ToolError(f"{name} is not UTF-8 text (line {line})") from None
    except OSError as error:
        raise ToolError(f"{name} cannot be read: {error.strerror}") from None
    if "\0" in raw:
        raise ToolError(f"{name} is binary, or not UTF-8 text")
    return Text(raw)
