"""The command line imports `lint.mcp` by this name."""

from toolchat.devtools.lint.mcp import lint_servers

__all__ = ["lint_servers"]
