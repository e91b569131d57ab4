"""Prints text without letting a terminal obey anything in it."""

from collections.abc import Sequence

import click

from toolchat.util.text import visible

INTERRUPTED_STATUS = 130


def print_result(text: str) -> None:
    click.echo(visible(text))


def print_json(text: str) -> None:
    """Print what `to_json` wrote, which is safe already, as UTF-8 whatever the locale."""
    click.echo(text.encode())


def print_error(text: str) -> None:
    """Print to stderr, which also takes notices and progress."""
    click.echo(visible(text), err=True)


def format_table(rows: Sequence[Sequence[str]]) -> str:
    from rich.cells import cell_len, set_cell_size

    rows = [list(map(visible, row)) for row in rows]
    columns = zip(*rows, strict=True)
    widths = [max(map(cell_len, column)) for column in columns]
    lines = ["  ".join(map(set_cell_size, row, widths)) for row in rows]
    return "\n".join(line.rstrip() for line in lines)
