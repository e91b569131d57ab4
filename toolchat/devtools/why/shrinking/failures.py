"""Says how a trial has failed, and whether two have failed in the same way."""

import re
from dataclasses import dataclass, field, replace

from toolchat.core.diagnosis import Culprit, Diagnosis
from toolchat.core.tools import Json
from toolchat.devtools.why.replies import examine_reply
from toolchat.dialects.paths import JsonPath
from toolchat.dialects.pieces.piece import Piece
from toolchat.engine.trials import Trial
from toolchat.sessions.trace import Trace

_ERROR_EVENT = "error-event"

_WORD = re.compile(r"[\w$-]+")
_CHANGING_WORD = re.compile(r".*\d.*|(call|toolu|srvtoolu|fc|rs|msg|req|resp|chatcmpl)[_-].*")
_INNERMOST_OBJECT = re.compile(r"\{[^{}]*\}")
_OWN_WORDS = re.compile(r"""["'](msg|message|error|detail)\\*["']\s*:""")
# A long message has been cut, perhaps in the middle of what it repeats.
_OPEN_ECHO = re.compile(r"""(\binput\\*["']\s*:|\binput_value=|\btools = ).*""", re.DOTALL)
_POSITION = re.compile(r"\b(tools|functions|messages|input)\W{1,3}(\d{1,6})\b")
_DECLARATION = re.compile(r"function_?declarations\W{1,3}(\d{1,6})\b", re.IGNORECASE)


@dataclass(frozen=True)
class Failure:
    """Two are equal if they differ only in indexes, ids, numbers and what they repeat."""

    kind: int | str
    """This is the status of a refusal, or the rule that a reply breaks."""
    words: frozenset[str] = frozenset()
    text: str = field(default="", compare=False)
    """This sentence says what happened."""
    message: str = field(default="", compare=False)
    """These are the server's own words, if it refused."""
    culprit: Culprit = field(default="server", compare=False)
    fix: str = field(default="", compare=False)

    @property
    def is_refusal(self) -> bool:
        return isinstance(self.kind, int)

    def list_suspects(self, pieces: list[Piece]) -> list[Piece]:
        """List the pieces that the server's message points at, or else those that it names."""
        places: set[JsonPath] = {("tools", int(at)) for at in _DECLARATION.findall(self.message)}
        places = places or {(key, int(at)) for key, at in _POSITION.findall(self.message)}
        placed = [each for each in pieces if any(path[:2] in places for path in each.paths)]
        if 0 < len(placed) < len(pieces):
            return placed
        words = set(_WORD.findall(_remove_echoes(self.message).lower()))
        return [each for each in pieces if any(name.lower() in words for name in each.names)]


def read_failures(trial: Trial, body: Json) -> list[Failure]:
    """List all that is wrong with a trial's reply. On a long one this blocks."""
    refusal = trial.refusal
    if refusal is not None:
        culprit: Culprit = "server" if refusal.status >= 500 else "app"
        words = read_words(refusal.message)
        return [Failure(refusal.status, words, str(refusal), refusal.message, culprit)]
    # One count of tokens only suggests that a part was dropped. Comparing counts proves it.
    step = Trace(trial.records).requests[0]
    step.reply = replace(trial.reply, usage=None)
    return [_as_failure(each) for each in examine_reply(step, body)]


def read_words(message: str) -> frozenset[str]:
    """Return the words that stay the same as a request shrinks.

    They are a set, since a server may say the same thing once for each tool or message.
    """
    words = _WORD.findall(_remove_echoes(message).lower())
    return frozenset(word for word in words if not _CHANGING_WORD.fullmatch(word))


def _as_failure(diagnosis: Diagnosis) -> Failure:
    words = read_words(diagnosis.problem if diagnosis.rule == _ERROR_EVENT else "")
    return Failure(
        diagnosis.rule,
        words,
        diagnosis.problem,
        culprit=diagnosis.culprit,
        fix=diagnosis.fix,
    )


def _remove_echoes(message: str) -> str:
    """Take out the JSON that a server repeats from the request."""
    count = 1
    while count:
        message, count = _INNERMOST_OBJECT.subn(_keep_own_words, message)
    return _OPEN_ECHO.sub("", message)


def _keep_own_words(found: re.Match[str]) -> str:
    return f" {_OPEN_ECHO.sub('', found[0][1:-1])} " if _OWN_WORDS.search(found[0]) else " "
