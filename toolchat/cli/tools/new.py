"""`toolchat tools new`."""

from pathlib import Path

import click

from toolchat.cli.options import current_environment
from toolchat.cli.output import print_result


@click.command("new")
@click.argument("namespace")
@click.option(
    "--tools",
    "folders",
    type=click.Path(file_okay=False, path_type=Path),
    multiple=True,
    help="The folder to write to. Default: tools/ in the config folder.",
)
def new_plugin(namespace: str, folders: tuple[Path, ...]) -> None:
    """Write a plugin to start from."""
    from toolchat.devtools.scaffold import write_plugin

    folder = folders[-1] if folders else current_environment().folders.plugins
    path = write_plugin(namespace, folder)
    command = f"""toolchat tools call {path.stem}.greet '{{"name": "Ada"}}'"""
    if folders:
        command += f" --tools {path.parent}"
    print_result(f"Wrote {path}\nTry it: {command}")
