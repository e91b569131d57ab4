"""Says why a plugin has fewer tools than its author meant."""

from pathlib import Path

from toolchat.config.plugin_setup import ToolSource
from toolchat.core.errors import CallError
from toolchat.sdk.protocol import Skipped
from toolchat.toolsets.plugins.folder import Plugin, is_namespace_name

MAX_SUGGESTED_FUNCTIONS = 6


def check_name(plugin: Plugin) -> None:
    """Raise CallError unless the plugin can have its namespace."""
    renamed = ToolSource(_file_of(plugin), plugin.folder.functions, namespace="NAME")
    remedy = f"Give it another, as in: --tools {renamed.written}"
    if plugin.rival is not None:
        raise CallError(f"{plugin.rival} has the same name as {plugin.path}. {remedy}")
    if not is_namespace_name(plugin.name):
        problem = (
            "its name must start with a letter, and hold only ASCII letters, digits, - and single _"
        )
        raise CallError(f"{problem}. {remedy}" if plugin.folder.only_file else problem)


def describe_skipped(skipped: Skipped) -> str:
    problem = f"{skipped.name}: {skipped.reason.removesuffix('.')}"
    if not skipped.file:
        return problem
    return f"{Path(skipped.file).name}, line {skipped.line}: {problem}"


def explain_emptiness(plugin: Plugin, unmarked_functions: list[str]) -> str:
    problem = "nothing in it is marked with @tool"
    if unmarked_functions:
        names = ",".join(unmarked_functions[:MAX_SUGGESTED_FUNCTIONS])
        problem += f". To offer functions as they are: --tools {_file_of(plugin)}:{names}"
        if len(unmarked_functions) > MAX_SUGGESTED_FUNCTIONS:
            problem += f" (it has {len(unmarked_functions)} in all)"
    if not plugin.folder.only_file:
        problem += ". A folder's files are all plugins, but for those whose names start with _"
    return problem


def _file_of(plugin: Plugin) -> Path:
    return plugin.path if plugin.path.suffix else plugin.path / "__init__.py"
