"""Reads, raises and saves the limits of a turn."""

import re
from collections.abc import Mapping
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

from toolchat.config.saving import save_values
from toolchat.config.schema import Limits
from toolchat.core.events import LimitName

# These let a turn read some 5,000 lines of code, in ten pages.
_RAISED_TURN_CHARS = 200_000
_PAGES_A_TURN = 10
_RAISED_CALLS = 50

_AMOUNT = re.compile(r"(?P<number>[0-9]{1,9}(\.[0-9]{1,6})?)(?P<suffix>[km]?)")
_GROUP_SEPARATOR = re.compile(r"(?<=[0-9])[,_](?=[0-9]{3}(?![0-9]))")
_FACTORS = {"": 1, "k": 1000, "m": 1_000_000}


def read_amount(text: str) -> int | None:
    """Read a whole number above zero, such as `40`, `24,000` or `1.5k`, if the text is one."""
    match = _AMOUNT.fullmatch(_GROUP_SEPARATOR.sub("", text.lower()))
    if match is None:
        return None
    amount = Decimal(match["number"]) * _FACTORS[match["suffix"]]
    if amount < 1 or amount != int(amount):
        return None
    return int(amount)


def raise_limit(limits: Limits, name: LimitName) -> Limits:
    """Return limits that leave a turn, which has stopped at this one, room to finish."""
    if name == "calls":
        return replace(limits, calls=max(_RAISED_CALLS, 2 * limits.calls))
    # With results as small as before, the turn would only stop at the limit of calls instead.
    turn_chars = max(_RAISED_TURN_CHARS, 2 * limits.turn_chars)
    result_chars = max(limits.result_chars, turn_chars // _PAGES_A_TURN)
    return replace(limits, turn_chars=turn_chars, result_chars=result_chars)


def save_limits(config_file: Path, amounts: Mapping[str, int | None]) -> None:
    """Write limits into the user's config, where None removes one. This blocks."""
    save_values(config_file, {("limits", name): amount for name, amount in amounts.items()})
