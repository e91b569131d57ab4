"""Sets Django up for a module that counts on `manage.py` to have done so."""

import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

SETTINGS_VARIABLE = "DJANGO_SETTINGS_MODULE"
_DEFAULT_SETTINGS = re.compile(rb"""DJANGO_SETTINGS_MODULE["'],\s*["']([\w.]+)""")


def import_with_django(import_plugin: Callable[[], ModuleType]) -> ModuleType:
    """Only Django's complaint sets it up, since a module may want to do that in its own way."""
    try:
        return import_plugin()
    except Exception as error:
        if not needs_django_setup(error) or not os.environ.get(SETTINGS_VARIABLE):
            raise
    sys.modules["django"].setup()
    return import_plugin()


def set_django_up() -> None:
    """Do so if the variable is this project's, for a function that imports its models late."""
    package = os.environ.get(SETTINGS_VARIABLE, "").partition(".")[0]
    is_django_project = bool(package) and all(map(find_spec, ("django", package)))
    if is_django_project and not import_module("django.apps").apps.ready:
        sys.modules["django"].setup()


def guess_settings() -> str:
    """Read the settings' name from the workspace's `manage.py`."""
    with suppress(OSError):
        found = _DEFAULT_SETTINGS.search(Path("manage.py").read_bytes())
        if found is not None:
            return found[1].decode()
    return "PROJECT.settings"


def needs_django_setup(error: BaseException) -> bool:
    exceptions = sys.modules.get("django.core.exceptions")
    if exceptions is None:
        return False
    if isinstance(error, exceptions.ImproperlyConfigured):
        return SETTINGS_VARIABLE in str(error)
    return isinstance(error, exceptions.AppRegistryNotReady)
