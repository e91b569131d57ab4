"""Finds the tools in a plugin's module."""

import inspect
from collections.abc import Callable
from types import ModuleType
from typing import Any

from toolchat.sdk.api import DECLARATION_ATTRIBUTE
from toolchat.sdk.host.loading import PACKAGE_PREFIX


def find_tool_functions(module: ModuleType, plugin_name: str) -> dict[str, Callable[..., Any]]:
    """Find the public functions that `@tool` has marked, by the names that the module gives."""
    functions: dict[str, Callable[..., Any]] = {}
    for name, value in list(vars(module).items()):
        is_tool = inspect.isfunction(value) and hasattr(value, DECLARATION_ATTRIBUTE)
        if is_tool and not name.startswith("_") and not _is_borrowed(value, plugin_name):
            functions[name] = value
    return functions


def _is_borrowed(function: Callable[..., Any], plugin_name: str) -> bool:
    """Tell whether a function is another plugin's tool, which was imported to be called."""
    package, _, within_package = function.__module__.partition(".")
    if not package.startswith(PACKAGE_PREFIX):
        return False
    owner = within_package.partition(".")[0]
    return owner != plugin_name and not owner.startswith("_")
