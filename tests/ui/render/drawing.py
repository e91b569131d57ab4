"""Reads blocks as the text that they show."""


def draw(blocks, width=40):
    return [row.text.rstrip() for block in blocks for row in block.rows(width)]
