"""The command line imports `lint.request` by this name."""

from toolchat.devtools.lint.request import lint_request_file, lint_session

__all__ = ["lint_request_file", "lint_session"]
