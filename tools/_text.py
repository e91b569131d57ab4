"""Text files that keep their byte order mark and line endings through a change."""

import re
import stat
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from toolchat import ToolError

MAX_READ_BYTES = 500 * 1024
MAX_CHANGED_BYTES = 10 * 1024 * 1024

_BYTE_ORDER_MARK = "\ufeff"
_LINE_ENDING = re.compile(r"\r\n|\r|\n")
# Inside a longer pattern, this cannot take one CRLF for two endings.
_WHOLE_LINE_ENDING = r"(?:\r\n|\r(?!\n)|(?<!\r)\n)"


@dataclass(frozen=True)
class Text:
    """The content of a text file, exactly as it was saved."""

    raw: str

    def encode(self) -> bytes:
        return self.raw.encode()

    def lines(self) -> list[str]:
        """Return the lines, which are the same whatever the file's mark and endings."""
        plain = _LINE_ENDING.sub("\n", self.raw.removeprefix(_BYTE_ORDER_MARK))
        # str.splitlines would also split at form feeds and the like.
        return re.findall(r"[^\n]*\n|[^\n]+", plain)

    def replace_content(self, content: str) -> "Text":
        """Return other content, with this text's mark and endings."""
        mark = _BYTE_ORDER_MARK if self.raw.startswith(_BYTE_ORDER_MARK) else ""
        return Text(mark + _match_endings(content.removeprefix(mark), like=self.raw))

    def replace_passage(self, old: str, new: str, *, everywhere: bool) -> "Text":
        """Return the text with a passage replaced, whichever line endings the passage has."""
        if not old:
            raise ToolError("old is empty; give the passage to replace")
        old_lines = [re.escape(line) for line in _LINE_ENDING.split(old)]
        passage = re.compile(_WHOLE_LINE_ENDING.join(old_lines))

        first = passage.search(self.raw)
        if first is None:
            raise ToolError(
                "old does not occur in the file; read it again and copy the passage exactly"
            )
        # An occurrence that overlaps the first one counts too.
        if not everywhere and passage.search(self.raw, first.start() + 1):
            raise ToolError(
                "old occurs more than once; add the lines around it, or set replace_all"
            )

        new_like_file = _match_endings(new, like=self.raw)

        if everywhere:
            growth = sum(len(new_like_file) - len(each[0]) for each in passage.finditer(self.raw))
            if growth > MAX_CHANGED_BYTES:
                raise ToolError(f"the file would grow by over {MAX_CHANGED_BYTES // 1024:,} KB")

        def replacement(found: re.Match[str]) -> str:
            # In a file of mixed endings, those of the passage itself are the better guide.
            if _LINE_ENDING.search(found[0]):
                return _match_endings(new, like=found[0])
            return new_like_file

        return Text(passage.sub(replacement, self.raw))


def _match_endings(text: str, *, like: str) -> str:
    """Give the text the line ending that is most common in another."""
    endings = Counter(_LINE_ENDING.findall(like))
    if not endings:
        return text
    [(most_common, _count)] = endings.most_common(1)
    return _LINE_ENDING.sub(most_common, text)


def load_text(path: Path, name: str, max_bytes: int = MAX_READ_BYTES) -> Text:
    """Read a UTF-8 file, or raise a ToolError that calls it `name` and says why not."""
    try:
        status = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        raise ToolError(f"{name} does not exist") from None
    except OSError as error:
        raise ToolError(f"{name} cannot be read: {error.strerror}") from None
    if not stat.S_ISREG(status.st_mode):
        raise ToolError(f"{name} is not a regular file")
    size = status.st_size
    if size > max_bytes:
        raise ToolError(
            f"{name} is {size // 1024:,} KB, past the limit of {max_bytes // 1024:,} KB"
        )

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
