"""The programs that run a server's script, for advice on a command that lacks a part."""

import re
import shlex
from pathlib import PurePath

_RUNNER_OF_SUFFIX = {
    ".py": "python",
    ".js": "node",
    ".mjs": "node",
    ".cjs": "node",
    ".ts": "npx tsx",
    ".sh": "sh",
}
_OTHER_RUNNERS = ("node", "npx", "uv", "uvx", "pipx", "bun", "bunx", "deno", "docker", "sh", "bash")


def is_python(program: str) -> bool:
    return re.fullmatch(r"python[\d.]*", PurePath(program).name) is not None


def needs_arguments(program: str) -> bool:
    return is_python(program) or program in _OTHER_RUNNERS


def guess_command(script: str) -> str | None:
    """Return the usual way to run this file, or None if its name is not a script's."""
    runner = _RUNNER_OF_SUFFIX.get(PurePath(script).suffix.lower())
    return f"{runner} {shlex.quote(script)}" if runner else None
