"""Says what would mend an import that has failed. It only suggests, and runs nothing."""

import shlex
import sys
from pathlib import Path

from toolchat.sdk.host.imports import PACKAGE_PREFIX
from toolchat.sdk.installing import write_install_command

_USUAL_ENVIRONMENTS = (".venv", "venv")
_TOOLCHAT = Path(__file__).parents[2]


def advise_on_import(error: BaseException) -> str | None:
    if not isinstance(error, ImportError) or not error.name:
        return None
    if error.name.startswith(PACKAGE_PREFIX):  # A sibling is missing, not a library.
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
