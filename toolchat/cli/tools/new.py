"""`toolchat tools new`."""

import shlex
from pathlib import Path

import click

from toolchat.cli.command import AdvisedArgument, Command
from toolchat.cli.options import current_environment, given_before_command
from toolchat.cli.output import print_result
from toolchat.util.folders import PROJECT_FOLDER

_HINTS = """\
To import your project's packages in it, add --python .venv, and --env-file .env for its variables.
A function that you already have needs no plugin: --tools FILE.py:FUNCTION"""


@click.command("new", cls=Command)
@click.argument(
    "namespace", cls=AdvisedArgument, advice="Name the plugin, as in: toolchat tools new crm"
)
@click.option(
    "--tools",
    "folders",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    multiple=True,
    help="The folder to write to. Default: tools/ beside the config.",
)
def new_plugin(namespace: str, folders: tuple[Path, ...]) -> None:
    """Write a plugin to start from."""
    from toolchat.devtools.scaffold import write_plugin

    # Before the command's name, --tools may also name a file of tools.
    folders = folders or tuple(each for each in given_before_command("tools") if each.is_dir())
    folder = folders[-1] if folders else current_environment().folders.plugins
    if folder.is_file() or (folder.suffix.partition(":")[0] == ".py" and not folder.is_dir()):
        raise click.BadParameter(
            "give the folder to write to. The file is named after the namespace.",
            param_hint="--tools",
        )
    path = write_plugin(namespace, folder)

    words = ["toolchat", "tools", "call", f"{path.stem}.greet", '{"name": "Ada"}']
    lines = [f"Wrote {path}", _HINTS]
    if folder.resolve() == Path(PROJECT_FOLDER, "tools").resolve():
        lines.append("It loads once you have run `toolchat trust`.")
    elif folders:
        words += ["--tools", str(path.parent)]
    print_result("\n".join([*lines, f"Try it: {shlex.join(words)}"]))
