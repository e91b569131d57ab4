"""Tells the user of a server that sends nothing, and gives up on one that only keeps alive."""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Callable
from typing import Self

from toolchat.core.errors import ToolchatError
from toolchat.providers.transport import RequestSettings
from toolchat.util.text import to_json

NOTICE_SECONDS = 20
# Keep-alives show that the server is there, but not that the model is. They buy this many timeouts.
KEEP_ALIVE_TIMEOUTS = 3

_MAX_KEEP_ALIVE_BYTES = 1024
_PING = re.compile(rb'event: ?(ping|keepalive)|data: ?\{\s*"type":\s*"(ping|keepalive)"[^{}]*\}')


class SilenceWatch:
    """Watches one request while it is entered. The HTTP client itself times a total silence out."""

    def __init__(
        self, peer: str, settings: RequestSettings, notify: Callable[[str], None], told: set[str]
    ) -> None:
        """`told` has the notices given so far, so that a slow server does not fill the chat."""
        self._peer = peer
        self._settings = settings
        self._notify = notify
        # This is None while the reader is busy, which is not the server's silence.
        self._quiet_since: float | None = time.monotonic()
        self._has_reply_begun = False
        self._told = told
        self._timer: asyncio.TimerHandle | None = None

    def __enter__(self) -> Self:
        self._check()
        return self

    def __exit__(self, *_: object) -> None:
        if self._timer is not None:
            self._timer.cancel()

    def restart(self, after_seconds: float) -> None:
        """A wait before a retry is not the server's silence either."""
        self._quiet_since = time.monotonic() + after_seconds

    async def follow(self, chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
        """Pass every chunk on, or raise ToolchatError after too long with only keep-alives."""
        async for chunk in chunks:
            if _is_keep_alive(chunk):
                quiet_seconds = self._count_quiet_seconds()
                self._check_keep_alives(quiet_seconds)
            else:
                quiet_seconds = 0
                self._has_reply_begun = True
            self._quiet_since = None
            yield chunk
            self._quiet_since = time.monotonic() - quiet_seconds

    def make_timeout_error(self) -> ToolchatError:
        return ToolchatError(
            f"Timed out: {self._peer} sent nothing for {self._settings.timeout:g} s. "
            f"If the model is just slow, raise {self._name_setting()}."
        )

    def _check_keep_alives(self, quiet_seconds: float) -> None:
        limit = self._settings.timeout * KEEP_ALIVE_TIMEOUTS
        if quiet_seconds > limit:
            raise ToolchatError(
                f"Timed out: {self._peer} sent only keep-alives for {limit:g} s. "
                f"If the model is just slow, raise {self._name_setting()}."
            )

    def _check(self) -> None:
        """One timer looks now and then, since setting one for each chunk would cost too much."""
        seconds_left = NOTICE_SECONDS - self._count_quiet_seconds()
        if seconds_left <= 0:
            self._tell()
            seconds_left = NOTICE_SECONDS
        self._timer = asyncio.get_running_loop().call_later(seconds_left, self._check)

    def _count_quiet_seconds(self) -> float:
        if self._quiet_since is None:
            return 0
        return time.monotonic() - self._quiet_since

    def _tell(self) -> None:
        lack = "No more of the reply" if self._has_reply_begun else "No reply"
        limit = f"gives up after {self._settings.timeout:g} s of silence"
        if self._settings.http_timeout is None:
            limit = "waits for ever"
        notice = (
            f"{lack} from {self._peer} for {NOTICE_SECONDS:g} s; still waiting. "
            f"toolchat {limit}. To change that, set {self._name_setting()}."
        )
        if notice not in self._told:
            self._told.add(notice)
            self._notify(notice)

    def _name_setting(self) -> str:
        name = self._settings.profile_name
        if not re.fullmatch(r"[\w-]+", name, re.ASCII):
            name = to_json(name)
        return f"timeout under [profiles.{name}] in config.toml"


def _is_keep_alive(chunk: bytes) -> bool:
    """Tell whether a chunk has only blank lines, comments and pings."""
    if len(chunk) > _MAX_KEEP_ALIVE_BYTES:
        return False
    for line in chunk.splitlines():
        if line.strip() and not line.startswith(b":") and not _PING.fullmatch(line):
            return False
    return True
