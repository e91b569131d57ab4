"""Sets Django up for a module that counts on `manage.py` to have done so."""

import os
import sys
from collections.abc import Callable
from types import ModuleType

SETTINGS_VARIABLE = "DJANGO_SETTINGS_MODULE"


def import_with_django(import_module: Callable[[], ModuleType]) -> ModuleType:
    """Only Django's complaint sets it up, since a module may want to do that in its own way."""
    try:
        return import_module()
    except Exception as error:
        if not needs_django_setup(error) or not os.environ.get(SETTINGS_VARIABLE):
            raise
    sys.modules["django"].setup()
    return import_module()


def needs_django_setup(error: BaseException) -> bool:
    exceptions = sys.modules.get("django.core.exceptions")
    if exceptions is None:
        return False
    if isinstance(error, exceptions.ImproperlyConfigured):
        return SETTINGS_VARIABLE in str(error)
    return isinstance(error, exceptions.AppRegistryNotReady)
