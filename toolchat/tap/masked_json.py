"""Masks JSON data value by value, since escaping could hide a key in its text."""

from typing import Any

from toolchat.util.masking import Masker


def mask_values(value: Any, masker: Masker) -> Any:
    """Copy JSON data with every key of the user's masked."""
    if isinstance(value, str):
        return masker.mask(value)
    if isinstance(value, list):
        return [mask_values(item, masker) for item in value]
    if isinstance(value, dict):
        return {masker.mask(key): mask_values(item, masker) for key, item in value.items()}
    return value
