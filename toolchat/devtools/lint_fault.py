"""The command line imports `lint.findings` by this name."""

from toolchat.devtools.lint.findings import Finding

__all__ = ["Finding"]
