"""The record of a session's setup. It stays in the store: no subscriber or export gets it."""

from collections.abc import Sequence
from dataclasses import dataclass

from toolchat.config.setup import Setup
from toolchat.core import events as ev


@dataclass(frozen=True)
class SetupSaved(ev.Event):
    """From here on, the session has this setup."""

    kind = "setup_saved"

    setup: Setup


def find_last_setup(records: Sequence[ev.Record]) -> Setup | None:
    for _, event in reversed(records):
        if isinstance(event, SetupSaved):
            return event.setup
    return None


def without_setups(records: Sequence[ev.Record]) -> list[ev.Record]:
    return [record for record in records if not isinstance(record.event, SetupSaved)]
