"""Says what a plugin that has failed may lack of its project's setup. It runs nothing."""

import os
import re
import shlex
import sys
import traceback
from pathlib import Path

from toolchat.sdk.host.django_setup import SETTINGS_VARIABLE, guess_settings, needs_django_setup
from toolchat.sdk.host.imports import PACKAGE_PREFIX
from toolchat.sdk.installing import write_install_command

_USUAL_ENVIRONMENTS = (".venv", "venv")
_TOOLCHAT = Path(__file__).parents[2]


def advise_on_setup(error: BaseException) -> str | None:
    if isinstance(error, ImportError):
        return _advise_on_import(error)
    if isinstance(error, KeyError):
        return _advise_on_variable(error)
    if needs_django_setup(error) and not os.environ.get(SETTINGS_VARIABLE):
        return f"Set {SETTINGS_VARIABLE}={guess_settings()}, in the shell or with --env-file"
    return None


def _advise_on_variable(error: KeyError) -> str | None:
    """`os.environ` raises this from a frame of its own, which a dict does not."""
    files = [frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__)]
    if not files or not re.search(r"\bos(\.py|>)$", files[-1]):
        return None
    if Path(".env").is_file():
        return "If the workspace's .env has that variable, add: --env-file .env"
    return "Give plugins that variable with --env-file. They inherit no API key"


def _advise_on_import(error: ImportError) -> str | None:
    if not error.name or error.name.startswith(PACKAGE_PREFIX):  # A sibling is no library.
        return None

    # A name that cannot be imported often means another version of the library.
    environment = _find_unused_environment()
    if environment is not None:
        return f"The workspace has {environment}. To run plugins there, add: --python {environment}"
    package = error.name.partition(".")[0]
    if not isinstance(error, ModuleNotFoundError) or package in sys.modules:
        return None

    command = write_install_command(_guess_requirement(package), sys.executable, Path(sys.prefix))
    if _TOOLCHAT.is_relative_to(sys.prefix):
        return f"Name your project's environment with --python, or add the package with: {command}"
    return f"Add the package that provides it, probably with: {command}"


def _find_unused_environment() -> str | None:
    for name in _USUAL_ENVIRONMENTS:
        if Path(name, "pyvenv.cfg").is_file():
            return None if Path(name).samefile(sys.prefix) else name
    return None


def _guess_requirement(module: str) -> str:
    """Name the workspace's own project if it has the module, or else a package of that name."""
    is_in_workspace = Path(module).is_dir() or Path("src", module).is_dir()
    if is_in_workspace and Path("pyproject.toml").exists():
        return f"-e {shlex.quote(str(Path.cwd()))}"
    return module
