"""Finds the tools, the interpreter and the env file that a project's config names.

Everything here blocks on the disk, and nothing that is named is read or run.
"""

import os
import re
import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from toolchat.config.files import list_server_mistakes
from toolchat.config.plugin_setup import PluginSetup, ToolSource
from toolchat.config.project import read_project
from toolchat.config.schema import ProjectConfig
from toolchat.core.errors import ConfigError
from toolchat.util.environment import Environment
from toolchat.util.folders import PROJECT_CONFIG

_PROGRAM = re.compile(r"python[\w.]*")


def read_named_setup(workspace: Path, environment: Environment) -> PluginSetup:
    """Return what the config names, trusted or not. One with a mistake in it names nothing."""
    try:
        config = read_project(workspace, trusted=True).config
    except ConfigError:
        return PluginSetup()
    return resolve_setup(config, workspace, environment)


def check_config(workspace: Path, environment: Environment) -> list[str]:
    """Raise ConfigError for a mistake. Give a sentence for each path that leads nowhere."""
    config = read_project(workspace, trusted=True).config
    mistakes = list_server_mistakes(config)
    if mistakes:
        raise ConfigError(mistakes[0])
    setup = resolve_setup(config, workspace, environment)
    problems = find_unusable_sources(setup)
    for title, path in (("interpreter", setup.python), ("env file", setup.env_file)):
        if path is not None and not os.path.exists(path):  # noqa: PTH110
            problems.append(f"{PROJECT_CONFIG} names the {title} {path}, which does not exist.")
    return problems


def resolve_setup(config: ProjectConfig, workspace: Path, environment: Environment) -> PluginSetup:
    def locate(written: str) -> Path:
        path = Path(written)
        with suppress(RuntimeError):  # `~name` may be no user's, and is then reported as missing.
            path = environment.folders.expand(written)
        return _resolve_folders(workspace / path)

    python = locate(config.python) if config.python else None
    # A missing environment such as `env` must not turn into the program of that name.
    if python is not None and not os.path.lexists(python) and _PROGRAM.fullmatch(config.python):
        program = shutil.which(config.python, path=environment.variables.get("PATH", ""))
        python = locate(program or config.python)
    return PluginSetup(
        sources=tuple(
            ToolSource.parse(locate(each), needs_trust=True) for each in config.tool_paths
        ),
        python=python,
        env_file=locate(config.env_file) if config.env_file else None,
    )


def lay_over(project: PluginSetup, options: PluginSetup) -> PluginSetup:
    """The options add their tools to the project's, and replace the rest."""
    return replace(
        project,
        sources=project.sources + options.sources,
        python=options.python or project.python,
        env_file=options.env_file or project.env_file,
    )


def find_unusable_sources(setup: PluginSetup) -> list[str]:
    """Say of each path in the project's `tools` that cannot hold a tool why that is."""
    problems = []
    for source in setup.sources:
        path = source.path
        if not source.needs_trust or os.path.isdir(path):  # noqa: PTH112
            continue
        if not os.path.exists(path):  # noqa: PTH110  Path's own methods raise for some names.
            problems.append(f"{PROJECT_CONFIG} names the tools {path}, which does not exist.")
        elif path.suffix != ".py" and not source.is_declared:
            problems.append(
                f"{PROJECT_CONFIG} names the tools {path}, which is no folder, .py or .json file."
            )
    return problems


def _resolve_folders(path: Path) -> Path:
    """A file's own link is kept: it names a namespace, or keeps a Python in its environment."""
    if os.path.isdir(path):  # noqa: PTH112
        return Path(os.path.realpath(path))
    return Path(os.path.realpath(path.parent), path.name)
