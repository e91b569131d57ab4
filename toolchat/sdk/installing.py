"""Writes the command that adds a package to an interpreter's environment."""

import shlex
from pathlib import Path

_PIP_FOLDERS = ("[Ll]ib/site-packages/pip", "lib/python*/*-packages/pip")


def write_install_command(requirement: str, python: str, prefix: Path) -> str:
    """`requirement` is already quoted for a shell. This blocks on the disk."""
    if (prefix / "pipx_metadata.json").exists():
        return f"pipx inject toolchat {requirement}"
    if any(any(prefix.glob(pattern)) for pattern in _PIP_FOLDERS):
        return f"{shlex.quote(python)} -m pip install {requirement}"
    return f"uv pip install --python {shlex.quote(python)} {requirement}"
