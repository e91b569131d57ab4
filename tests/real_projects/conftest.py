"""Projects' own virtual environments, made with uv. None of them has toolchat."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

PYENV = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))


def find_python(version):
    """Prefer pyenv's, which uv does not see. Otherwise uv finds or fetches one."""
    return next(PYENV.glob(f"versions/{version}.*/bin/python"), version)


def make_venv(folder, python, *packages):
    uv = [sys.executable, "-m", "uv"]
    subprocess.run([*uv, "venv", "-q", "--no-project", "-p", python, folder], check=True)
    if packages:
        subprocess.run([*uv, "pip", "install", "-q", "-p", folder, *packages], check=True)
    return folder


@pytest.fixture(scope="session")
def pinned(tmp_path_factory):
    """This has the oldest Python and pydantic that a plugin may run on."""
    packages = ["pydantic==2.7.4", "pandas", "sqlalchemy"]
    return make_venv(tmp_path_factory.mktemp("pinned"), find_python("3.10"), *packages)


@pytest.fixture(scope="session")
def newest(tmp_path_factory):
    packages = ["pydantic", "numpy", "pandas", "polars", "sqlalchemy", "django", "attrs", "msgspec"]
    packages += ["pyarrow", "sqlmodel", "pillow", "matplotlib", "peewee", "duckdb", "pint", "lxml"]
    return make_venv(tmp_path_factory.mktemp("newest"), find_python("3.13"), *packages)


@pytest.fixture(scope="session")
def frameworks(tmp_path_factory):
    packages = ["langchain-core", "openai-agents", "pydantic-ai-slim"]
    return make_venv(tmp_path_factory.mktemp("frameworks"), find_python("3.12"), *packages)
