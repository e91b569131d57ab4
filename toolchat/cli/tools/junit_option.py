"""The `--junit` option of `tools check` and `tools rerun`."""

import codecs
from pathlib import Path

import click

from toolchat.core.errors import ConfigError

_SNIFFED_BYTES = 200

junit_option = click.option(
    "--junit",
    type=click.Path(dir_okay=False, readable=False, path_type=Path),
    metavar="FILE",
    help="Also write the results as JUnit XML.",
)


def prepare_report(path: Path | None) -> None:
    """Empty the file first: a wrong path then costs nothing, and no old report passes for new."""
    if path is None:
        return
    if path.is_file():
        with path.open("rb") as file:
            start = file.read(_SNIFFED_BYTES).removeprefix(codecs.BOM_UTF8).strip()
        # In `--junit tests/*.json`, the shell has put an input in the report's place.
        if start and not start.startswith(b"<"):
            raise ConfigError(f"--junit would overwrite {path}, which is not XML. Name a new file.")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"")
