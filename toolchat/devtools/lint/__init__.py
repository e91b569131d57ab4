"""Finds what would trouble a model or a provider in tools, with a module for each source."""

from toolchat.devtools.lint.plugins import lint_namespaces

__all__ = ["lint_namespaces"]
