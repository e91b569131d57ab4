"""Says where a request's path leads, and whether a model's reply can come back by it."""

import hmac
import re
import secrets
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal
from urllib.parse import unquote

if TYPE_CHECKING:
    from toolchat.config.schema import Api

Provider = Literal["openai", "anthropic"]

_MOUNT = re.compile(r"/(?P<provider>openai|anthropic)(?:/v1)?(?P<path>/.*)?", re.DOTALL)
_MAX_UNQUOTINGS = 3

# Azure names a deployment first, and a program may add a version to a base that has none.
_PREFIX = r"(?:/openai|/anthropic|/api)?(?:/v1|/deployments/[\w.-]+)?"
# A gateway may put anything before a version, but `/threads/ID/messages` is another API.
_MODEL_PATH = re.compile(
    rf"(?:{_PREFIX}|.*/v1|.*(?=/chat/))/(chat/completions|responses|messages)", re.ASCII
)
_APIS: dict[str, "Api"] = {
    "chat/completions": "chat",
    "responses": "responses",
    "messages": "messages",
}

# These are known to return no call of a model's. Anything else might, now or in a later version.
_HARMLESS_READS = rf"/?|{_PREFIX}/(?:models(?:/[\w.:@+%/-]*)?|files|files/[\w-]+|health)"
_HARMLESS = {
    "GET": _HARMLESS_READS,
    "HEAD": _HARMLESS_READS,
    "POST": (
        rf"{_PREFIX}/(?:embeddings|moderations|rerank|tokenize|files|conversations"
        r"|messages/count_tokens|responses/(?:input_tokens|compact)|vector_stores/[\w-]+/search"
        r"|audio/(?:speech|transcriptions|translations)|images/(?:generations|edits|variations))"
    ),
    "DELETE": rf"{_PREFIX}/(?:files|responses|conversations|chat/completions)/[\w-]+",
}


@dataclass(frozen=True)
class Route:
    provider: Provider
    path: str
    """This lies below the upstream, and is spelled as the program spelled it."""
    query: str

    @property
    def api(self) -> "Api | None":
        """A POST here asks this API for a reply, on a server that is lax about spelling."""
        match = _MODEL_PATH.fullmatch("/" + "/".join(_split_laxly(self.path)))
        return _APIS[match[1]] if match else None

    def is_harmless(self, method: str) -> bool:
        pattern = _HARMLESS.get(method)
        return pattern is not None and re.fullmatch(pattern, self.path, re.ASCII) is not None


class Router:
    """Only a program that was told the random part of the address finds a route."""

    def __init__(self) -> None:
        self._root = "/" + secrets.token_hex(16)

    def list_variables(self, port: int) -> dict[str, str]:
        base = f"http://127.0.0.1:{port}{self._root}"
        return {"OPENAI_BASE_URL": f"{base}/openai/v1", "ANTHROPIC_BASE_URL": f"{base}/anthropic"}

    def find(self, target: str) -> Route | None:
        """The target is as it stands in the request's first line."""
        root = target[: len(self._root)].encode(errors="replace")
        if not hmac.compare_digest(root, self._root.encode()) or "#" in target:
            return None
        path, _, query = target[len(self._root) :].partition("?")
        match = _MOUNT.fullmatch(path)
        if match is None or _may_climb(path):
            return None
        provider: Provider = "openai" if match["provider"] == "openai" else "anthropic"
        return Route(provider, match["path"] or "", query)


def _unquote_all(path: str) -> str:
    """Each proxy on the way may undo one layer."""
    for _ in range(_MAX_UNQUOTINGS):
        path = unquote(path)
    return path


def _split_laxly(path: str) -> list[str]:
    """Some servers ignore case, take a backslash for a slash, or end a segment at a semicolon."""
    segments = re.split(r"[/\\]", _unquote_all(path).lower())
    names = (re.split(r"[;?#\x00]", segment)[0].strip() for segment in segments)
    return [name for name in names if name not in ("", ".")]


def _may_climb(path: str) -> bool:
    plain = _unquote_all(path)
    return ".." in _split_laxly(path) or unquote(plain) != plain
