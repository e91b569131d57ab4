"""Keeps the mask that the model has read in place of a key from being written over the key."""

from pathlib import Path

from toolchat.core.errors import CallError
from toolchat.core.toolset import ValidatedCall
from toolchat.gate.undo.snapshots import MAX_BYTES
from toolchat.util.masking import MASK, Masker


def writes_the_mask(call: ValidatedCall, masker: Masker) -> bool:
    """Tell whether a change has the mask in its arguments, unless its file says those very words.

    Raise CallError if the call names a file that holds a key. This blocks on the disk.
    """
    if call.spec.effect == "read" or MASK not in call.canonical_arguments:
        return False
    is_in_a_file = False
    for path in map(Path, call.resources.paths):
        content = _read(path)
        if masker.holds_key(content):
            raise CallError(
                f"{path.name} holds a key, which you were shown as {MASK}, and this call would "
                "lose it. Nothing was changed. Edit only passages that do not have the key in them"
            )
        is_in_a_file = is_in_a_file or MASK.encode() in content
    return not is_in_a_file


def _read(path: Path) -> bytes:
    try:
        if not path.is_file():
            return b""
        with path.open("rb") as file:
            return file.read(MAX_BYTES)
    except OSError:
        return b""
