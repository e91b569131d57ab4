"""Turns a plugin's exception into a short cause, and a traceback without the host's frames."""

import importlib
import shlex
import sys
import traceback
from pathlib import Path

from toolchat.sdk.api import ToolError
from toolchat.sdk.host.loading import PACKAGE_PREFIX
from toolchat.sdk.protocol import MAX_RESULT_CHARS, Failure
from toolchat.sdk.text import head_and_tail, one_line

_HIDDEN_FILES = ("<frozen", importlib.__file__, str(Path(__file__).parent))


def describe_call_failure(error: BaseException) -> Failure:
    """Describe a failure for the model. Advice for the developer goes with the traceback."""
    if isinstance(error, ToolError):
        message = head_and_tail(str(error), MAX_RESULT_CHARS).strip()
        return Failure(message or "the tool failed")

    cause = _summarize(error)
    advice = _advise_on_missing_module(error)
    if advice is not None:
        error.add_note(advice)
    return Failure(cause, _format_traceback(error))


def describe_load_failure(error: BaseException, plugin_path: str) -> Failure:
    """Describe a failure for the developer, with its place and any remedy."""
    cause = _locate(error, Path(plugin_path))
    advice = _advise_on_missing_module(error)
    if advice is not None:
        cause += f". {advice}"
    return Failure(cause, _format_traceback(error))


def _summarize(error: BaseException) -> str:
    return one_line(f"{type(error).__name__}: {error}", 240).removesuffix(":")


def _locate(error: BaseException, plugin: Path) -> str:
    """Put the last line that ran in the plugin's folder before the cause."""
    if isinstance(error, SyntaxError):
        file = Path(error.filename or plugin)
        return f"{file.name}, line {error.lineno}: {one_line(str(error.msg), 400)}"
    for frame in reversed(_extract_frames(error)):
        if frame.filename.startswith(str(plugin.parent)):
            return f"{Path(frame.filename).name}, line {frame.lineno}: {_summarize(error)}"
    return _summarize(error)


def _extract_frames(error: BaseException) -> list[traceback.FrameSummary]:
    frames = traceback.extract_tb(error.__traceback__)
    return [frame for frame in frames if not frame.filename.startswith(_HIDDEN_FILES)]


def _format_traceback(error: BaseException) -> str:
    lines = traceback.format_list(_extract_frames(error)) + traceback.format_exception_only(error)
    return "".join(lines)


def _advise_on_missing_module(error: BaseException) -> str | None:
    if not isinstance(error, ModuleNotFoundError) or not error.name:
        return None
    if error.name.startswith(PACKAGE_PREFIX):  # A sibling is missing, not a library.
        return None
    command = _write_install_command(_guess_requirement(error.name.partition(".")[0]))
    return f"Add the package that provides it to this installation, probably with: {command}"


def _guess_requirement(module: str) -> str:
    """Name the workspace's own project if it has the module, or else a package of that name."""
    is_in_workspace = Path(module).is_dir() or Path("src", module).is_dir()
    if is_in_workspace and Path("pyproject.toml").exists():
        return f"-e {shlex.quote(str(Path.cwd()))}"
    return module


def _write_install_command(requirement: str) -> str:
    prefix = Path(sys.prefix)
    python = shlex.quote(sys.executable)
    if (prefix / "pipx_metadata.json").exists():
        return f"pipx inject toolchat {requirement}"
    if any(prefix.glob("**/site-packages/pip")):
        return f"{python} -m pip install {requirement}"
    return f"uv pip install --python {python} {requirement}"
