"""Says why a plugin that was imported has fewer tools than its author meant."""

from pathlib import Path

from toolchat.sdk.protocol import Skipped
from toolchat.toolsets.plugins.folder import Plugin

MAX_SUGGESTED_FUNCTIONS = 6


def describe_skipped(skipped: Skipped) -> str:
    problem = f"{skipped.name}: {skipped.reason.removesuffix('.')}"
    if not skipped.file:
        return problem
    return f"{Path(skipped.file).name}, line {skipped.line}: {problem}"


def explain_emptiness(plugin: Plugin, unmarked_functions: list[str]) -> str:
    problem = "nothing in it is marked with @tool"
    if not plugin.folder.only_file:
        return f"{problem}. If it is only a helper, start its name with _"
    if not unmarked_functions:
        return problem
    file = plugin.path if plugin.path.suffix else plugin.path / "__init__.py"
    names = ",".join(unmarked_functions[:MAX_SUGGESTED_FUNCTIONS])
    return f"{problem}. To offer functions as they are, name them: --tools {file}:{names}"
