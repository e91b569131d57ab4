"""The plugin API. These names are the whole public Python surface; every submodule is private."""

from toolchat.sdk.api import File, Image, Preview, ToolError, lark, regex, tool
from toolchat.sdk.context import Context
from toolchat.sdk.files import replace_file
from toolchat.sdk.resources import ShellCommand, WebUrl, WorkspaceEntry, WorkspacePath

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
