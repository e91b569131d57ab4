"""Keeps the counts of tokens in one Messages reply."""

from dataclasses import replace

from toolchat.core import events as ev
from toolchat.core.tools import Json
from toolchat.dialects.decoding.usage import read_usage

_READ = "cache_read_input_tokens"
_WRITTEN = "cache_creation_input_tokens"
_INPUT_PARTS = ("input_tokens", _READ, _WRITTEN)


class UsageCounts:
    """The counts are running totals, so each one that an event gives replaces the earlier one."""

    def __init__(self) -> None:
        self._counts: Json = {}

    def update(self, usage: Json) -> ev.Usage:
        """Take an event's counts, and return those of the reply so far."""
        given = {name: count for name, count in usage.items() if count is not None}
        # Some gateways send zeros for the input that they have counted already.
        if not any(given.get(name) for name in _INPUT_PARTS):
            given = {name: count for name, count in given.items() if name not in _INPUT_PARTS}
        self._counts |= given

        # In this API, `input_tokens` is only what was neither read from the cache nor put in it.
        totals = {
            "input_tokens": sum(self._count(name) for name in _INPUT_PARTS),
            "output_tokens": self._count("output_tokens"),
            "cost": self._counts.get("cost"),
        }
        whole = read_usage(totals, "input_tokens", "output_tokens")
        return replace(whole, cached=self._count(_READ), cache_written=self._count(_WRITTEN))

    def _count(self, name: str) -> int:
        return int(self._counts.get(name, 0))
