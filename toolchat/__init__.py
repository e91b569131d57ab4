"""The plugin API. These names are the whole public Python surface; every submodule is private."""

from toolchat.files import replace_file
from toolchat.plugin import (
    Context,
    File,
    Image,
    Preview,
    ShellCommand,
    ToolError,
    WebUrl,
    WorkspacePath,
    lark,
    regex,
    tool,
)

__version__ = "0.1.0"
__all__ = [
    "Context",
    "File",
    "Image",
    "Preview",
    "ShellCommand",
    "ToolError",
    "WebUrl",
    "WorkspacePath",
    "lark",
    "regex",
    "replace_file",
    "tool",
]
