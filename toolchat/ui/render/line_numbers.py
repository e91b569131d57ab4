"""Says which lines of a text are in sight. A line that is wrapped over several rows counts once."""

from toolchat.ui.render.block import Block
from toolchat.ui.render.viewport import Position


def describe_lines(blocks: list[Block], width: int, visible: list[Position]) -> str:
    counts = [block.count_lines(width) for block in blocks]

    def number(position: Position) -> int:
        rules = blocks[position.block].copy_rules(width)[: position.row]
        return sum(counts[: position.block]) + sum(rule.ending == "\n" for rule in rules) + 1

    first = number(visible[0])
    last = number(visible[-1])
    total = sum(counts)
    if first == last:
        return f"line {first:,} of {total:,}"
    return f"lines {first:,}–{last:,} of {total:,}"
