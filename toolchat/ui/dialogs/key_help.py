"""The page on which F1 lists a screen's keys."""

from collections.abc import Sequence

from toolchat.ui.dialogs.reader import Reader
from toolchat.ui.render.block import Block
from toolchat.ui.render.text_blocks import wrapped_blocks
from toolchat.ui.theme import ACCENT
from toolchat.ui.widgets.key_hint import KeyHint

HELP = KeyHint("f1", "help", "screen.list_keys")


def make_key_help(keys: Sequence[KeyHint]) -> Reader:
    key_width = max(len(hint.key) for hint in keys)
    blocks: list[Block] = []
    for hint in keys:
        prefix = (f"{hint.key:<{key_width}}  ", f"bold {ACCENT}")
        blocks += wrapped_blocks(hint.help or hint.label, prefix=prefix)
    return Reader("Help", blocks)
