"""`toolchat trust` and `toolchat undo`."""

import asyncio
from typing import TYPE_CHECKING, Any

import click

from toolchat.cli.command import Command
from toolchat.cli.headless import run_headless
from toolchat.cli.options import address_options, env_file_option, load_settings, workspace_option
from toolchat.cli.output import print_error, print_result
from toolchat.util.environment import Environment
from toolchat.util.folders import PROJECT_FOLDER

if TYPE_CHECKING:
    from toolchat.engine.conversation import Conversation
    from toolchat.engine.project import Project
    from toolchat.engine.workspace import Workspace


@click.command(cls=Command)
@click.option("--diff", is_flag=True, help="Only show what has changed since the last trust.")
@click.option("--revoke", is_flag=True, help="Take the trust back.")
@workspace_option
def trust(diff: bool, revoke: bool, **options: Any) -> None:
    """Trust this workspace's config, plugins and MCP files.

    The trust holds for the files as they are now, and ends when they change.
    """
    from toolchat.engine.project import Project

    settings = load_settings(options)
    project = Project.at(settings.workspace, settings.environment)
    asyncio.run(_change_trust(project, settings.environment, only_diff=diff, revoke=revoke))


async def _change_trust(
    project: "Project", environment: Environment, *, only_diff: bool, revoke: bool
) -> None:
    from toolchat.engine.project import ServerReview, describe_runtime, label_file

    files = {} if revoke else await project.read_files()
    servers = ServerReview([], []) if revoke else await project.review_servers()
    shown_servers = environment.masker.mask(servers.describe())
    for problem in servers.problems:
        print_error(environment.masker.mask(problem))
    if only_diff:
        changes = filter(None, (await project.diff(files), shown_servers))
        print_result("\n\n".join(changes) or "No change.")
        return
    missing_paths = [] if revoke else await project.check_config()
    await project.trust(files)
    if revoke:
        await project.distrust_servers()
    await project.trust_servers(servers)

    own = sorted(name for name in files if label_file(name) == f"{PROJECT_FOLDER}/{name}")
    named = sorted(label_file(name) for name in files.keys() - own)
    if files or not shown_servers:
        print_result(f"Trusted in {PROJECT_FOLDER}/: {', '.join(own) or 'nothing'}.")
    if not (files or shown_servers or revoke):
        print_error("This workspace has no config, plugin or MCP file that needs trust.")
    if named:
        print_result(f"Tool files: {', '.join(named)}")
    if not revoke:
        for line in describe_runtime(await project.read_setup(), environment.folders):
            print_result(line)
    if shown_servers:
        print_result(f"Trusted the MCP servers of {shown_servers}")
    for problem in missing_paths:
        print_error(problem)


@click.command(cls=Command, too_many_words="It takes no id, but goes back a turn each time.")
@workspace_option
@address_options
@env_file_option
def undo(**options: Any) -> None:
    """Take back a turn's changes to files.

    That is the latest turn that made some. A file that has changed since is left as it is, and the
    exit status is then 1.
    """

    async def work(workspace: "Workspace", conversation: "Conversation") -> int:
        await conversation.model.find_key()  # A file may have held it.
        report = await workspace.undo()
        print_result(str(report))
        return 0 if report.is_complete else 1

    run_headless(load_settings(options), work)
