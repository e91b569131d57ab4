"""Decides what a chat that is already running brings along into another session.

The session's setup wins over the launch's options, which were meant for another session. But what
the user has forbidden since the launch stays forbidden.
"""

from dataclasses import dataclass, replace
from typing import Any

from toolchat.config.options import Options
from toolchat.config.schema import AskLevel
from toolchat.config.setup import REMEMBERED_OPTIONS, SERVER_OPTIONS, Setup


@dataclass(frozen=True, kw_only=True)
class RunningChat:
    launch: Options
    setup: Setup
    restored: Setup
    """This part of the setup came from an earlier session, and is left behind with it."""
    ask_level: AskLevel

    @property
    def own_switched_off(self) -> set[str]:
        return set(self.setup.switched_off) - set(self.restored.switched_off)

    def find_restored(self, taken: Setup) -> Setup:
        """Leave out what the user has chosen too, so that it outlasts the resumed session."""
        switched_off = tuple(set(taken.switched_off) - self.own_switched_off)
        ask = None if self._has_chosen_to_ask_all else taken.ask
        return replace(taken, switched_off=switched_off, ask=ask)

    @property
    def _has_chosen_to_ask_all(self) -> bool:
        return self.setup.ask is not None and self.restored.ask is None

    def choose_options(self, remembered: Setup, *, keep_server: bool) -> Options:
        """Return the options that the session is to be resumed with, as if they were typed."""
        kept: tuple[str, ...]
        if remembered.origin == "own":
            kept = SERVER_OPTIONS if keep_server or not remembered.has_server else ()
        else:  # It has no tools and no server, so it gets this chat's.
            kept = tuple(name for name in REMEMBERED_OPTIONS if name != "system")

        values: dict[str, Any] = {}
        for name in REMEMBERED_OPTIONS:
            source = self.setup if name in kept else Setup()
            values[name] = getattr(source, name)
        values["mcp_folder"] = self.setup.mcp_folder if values["mcp"] else None
        values["no_builtin"] |= self.launch.no_builtin
        values["deny"] += self.launch.deny
        values["ask"] = self._choose_ask_level(remembered)
        return replace(self.launch, forget=(), from_variables=frozenset(), **values)

    def complete_address(self, remembered: Setup) -> Setup:
        """An address was stored without its key, which this chat has if it is on that server."""
        if remembered.base_url and self.setup.base_url and remembered.address == self.setup.address:
            return replace(remembered, base_url=self.setup.base_url)
        return remembered

    def _choose_ask_level(self, remembered: Setup) -> AskLevel | None:
        if remembered.ask is not None:
            return None
        if self.ask_level == "all" and not self._has_chosen_to_ask_all:
            return self.launch.ask
        return self.ask_level
