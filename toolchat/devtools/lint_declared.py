"""The command line imports `lint.declared` by this name."""

from toolchat.devtools.lint.declared import lint_declared

__all__ = ["lint_declared"]
