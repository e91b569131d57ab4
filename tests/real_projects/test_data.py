"""Results and numbers, with the real libraries and with the oldest and newest pydantic."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.real

ROOT = Path(__file__).parents[2]
CHECKS = Path(__file__).with_name("result_checks")
EVERYWHERE = [
    ROOT / "tests/sdk/host/test_result_data.py",
    ROOT / "tests/sdk/host/test_digits.py",
    CHECKS / "check_pandas.py",
    CHECKS / "check_sqlalchemy.py",
]
ONLY_IN_NEWEST = [CHECKS / "check_django.py", CHECKS / "check_others.py"]


def run_checks(project, files, folder):
    """pytest goes into a folder of its own, since other tests share the project."""
    python = project / "bin/python"
    install = [sys.executable, "-m", "uv", "pip", "install", "-q", "-p", python]
    subprocess.run([*install, "--target", folder, "pytest"], check=True)
    return subprocess.run(
        [
            python,
            "-m",
            "pytest",
            "-q",
            "--noconftest",
            "-c",
            os.devnull,
            "--rootdir",
            folder,
            *files,
        ],
        env={"PYTHONPATH": f"{ROOT}{os.pathsep}{folder}", "HOME": str(folder)},
        cwd=folder,
        capture_output=True,
        text=True,
    )


def test_results_and_numbers_in_the_pinned_project(pinned, tmp_path):
    done = run_checks(pinned, EVERYWHERE, tmp_path)

    assert done.returncode == 0, done.stdout + done.stderr


def test_results_and_numbers_in_the_newest_project(newest, tmp_path):
    done = run_checks(newest, EVERYWHERE + ONLY_IN_NEWEST, tmp_path)

    assert done.returncode == 0, done.stdout + done.stderr
