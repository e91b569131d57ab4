"""Offers `toolchat trust` when a project's files change, or MCP files are found in it."""

import asyncio
from collections.abc import Callable, Iterable

from toolchat.core.events import Notice
from toolchat.engine.mcp_review import describe_new_files
from toolchat.engine.project import TRUST_COMMAND, describe_distrust
from toolchat.gate.mcp_trust import McpFile
from toolchat.gate.trust import Trust, TrustStatus


class TrustOffers:
    """Remembers what it has offered, so that it does not nag."""

    def __init__(self, trust: Trust, notify: Callable[[Notice], None]) -> None:
        self._trust = trust
        self._notify = notify
        self._trust_status = TrustStatus()
        self._offered_files: dict[str, McpFile] = {}

    async def offer_review(self) -> None:
        """Offer it for each save of a project that was trusted, and only once for another."""
        status = await asyncio.to_thread(self._trust.read_status)
        previous = self._trust_status
        self._trust_status = status
        if status.is_trusted or status == previous:
            return
        if status.was_given or previous.is_trusted or previous.was_given:
            self._notify(Notice(describe_distrust(status), "warning", TRUST_COMMAND))

    def offer_mcp_files(self, files: Iterable[McpFile]) -> None:
        """Offer a file once, and again for each save if it was trusted."""
        untrusted = [file for file in files if not file.is_declined]
        earlier = self._offered_files
        self._offered_files = {file.name: file for file in untrusted}
        new = [file for file in untrusted if file.state == "new" and file.name not in earlier]
        if new:
            self._notify(Notice(describe_new_files(new), "info", TRUST_COMMAND))
        for file in untrusted:
            if file.state == "changed" and file != earlier.get(file.name):
                text = f"{file.name} changed, so its MCP servers are off until `toolchat trust`."
                self._notify(Notice(text, "warning", TRUST_COMMAND))
