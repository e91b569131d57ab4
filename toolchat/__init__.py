"""The plugin API. These names are the whole public Python surface; every submodule is private."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"
__all__ = [
    "Context",
    "File",
    "Image",
    "Preview",
    "ShellCommand",
    "ToolError",
    "WebUrl",
    "WorkspaceEntry",
    "WorkspacePath",
    "lark",
    "regex",
    "replace_file",
    "tool",
]

if TYPE_CHECKING:
    from toolchat.sdk.api import File, Image, Preview, ToolError, lark, regex, tool
    from toolchat.sdk.context import Context
    from toolchat.sdk.files import replace_file
    from toolchat.sdk.resources import ShellCommand, WebUrl, WorkspaceEntry, WorkspacePath
else:
    # Each of toolchat's processes runs this file, and only a plugin needs the names.
    def __getattr__(name):
        if name in __all__:
            for module_name in ("api", "context", "files", "resources"):
                module = import_module(f"toolchat.sdk.{module_name}")
                if hasattr(module, name):
                    return getattr(module, name)
        raise AttributeError(f"module 'toolchat' has no attribute {name!r}")

    def __dir__():
        return [*globals(), *__all__]
