"""What a server's process prints apart from its messages, and what that tells of its end."""

import codecs
import re
from collections import deque

from toolchat.core.traffic import TrafficKind
from toolchat.toolsets.mcp.traffic import MAX_LINE_CHARS, ServerTraffic, mask_and_cut
from toolchat.util.masking import Masker

MAX_LAST_WORDS_LINES = 40
MAX_LAST_WORDS_CHARS = 4_000

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_NAMED_ERROR = re.compile(
    r"^[\s|]*[\w.]*(Error|Exception)( \[\w+\])?: |^(panic|fatal error): |^npm (error|ERR!) (?!code)"
)
_ASIDE = re.compile(
    r"^\s|^\W*$|^Node\.js v\d|^note: run with|^exit status \d|^See '.* --help'"
    r"|^npm (error|ERR!) A complete log"
)


class PrintedStream:
    """Turns the chunks of one pipe into masked lines."""

    def __init__(self, kind: TrafficKind, traffic: ServerTraffic, masker: Masker) -> None:
        self.is_being_stopped = False
        """What a server prints on toolchat's signal says nothing of why it failed."""
        self._kind = kind
        self._traffic = traffic
        self._masker = masker
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._held = ""  # This may yet become a key.
        self._unfinished = ""
        self._recent: deque[str] = deque(maxlen=MAX_LAST_WORDS_LINES)

    @property
    def last_lines(self) -> list[str]:
        return [_COLOUR.sub("", line) for line in self._recent]

    def feed(self, data: bytes) -> None:
        text = self._held + self._decoder.decode(data)
        cut = self._masker.find_safe_cut(text)
        self._held = text[cut:]
        *lines, rest = (self._unfinished + self._masker.mask(text[:cut])).split("\n")
        # One character past the limit shows that the line was cut.
        self._unfinished = rest[: MAX_LINE_CHARS + 1]
        self._add(lines)

    def flush(self) -> None:
        """Record the line that has not ended yet."""
        self._add([self._unfinished])
        self._unfinished = ""

    def finish(self) -> None:
        self._unfinished += self._masker.mask(self._held + self._decoder.decode(b"", final=True))
        self._held = ""
        self.flush()

    def _add(self, lines: list[str]) -> None:
        lines = list(filter(None, map(str.rstrip, lines)))
        if not self.is_being_stopped:
            for line in lines[-MAX_LAST_WORDS_LINES:]:
                self._recent.append(mask_and_cut(line, self._masker, MAX_LINE_CHARS))
        self._traffic.add_printed(self._kind, lines)


def join_last_words(stdout: list[str], stderr: list[str]) -> str:
    lines = [f"[stdout] {line}" for line in stdout] + stderr
    return "\n".join(lines)[-MAX_LAST_WORDS_CHARS:]


def find_telling_line(lines: list[str]) -> str:
    """Pick the line that most likely names the cause. Runtimes follow it with stacks and advice."""
    errors = [line for line in lines if _NAMED_ERROR.search(line) and "complete log" not in line]
    if errors:
        # npm explains its first line at length, while Python ends with the error that counts.
        chosen = errors[0] if errors[-1].startswith("npm") else errors[-1]
        return chosen.strip(" |")
    plain = [line for line in lines if not _ASIDE.search(line)] or lines
    return plain[-1].strip() if plain else ""
