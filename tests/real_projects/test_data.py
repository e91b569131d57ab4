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


PLUGIN = """
import asyncio
from decimal import Decimal
import pandas

@tool(effect="read")
def price(amount: Decimal):
    return pandas.DataFrame({"amount": [amount], "rate": [float("nan")]})

loops = []

@tool(effect="read")
async def pages():
    loops.append(asyncio.get_running_loop())

    async def read():
        yield asyncio.get_running_loop() is loops[0]

    return read()
"""


async def test_a_call_in_the_pinned_project_keeps_its_digits_both_ways(world, pinned):
    world.plugin("shop.py", PLUGIN)
    conversation = await world.conversation(python=pinned, tools=())

    told = await world.turn(conversation, ("shop.price", '{"amount": 0.10000000000000000001}'))

    assert told == ['[{"amount":"0.10000000000000000001","rate":null}]']


async def test_an_async_generator_is_read_on_the_plugins_own_loop(world, pinned):
    world.plugin("shop.py", PLUGIN)
    conversation = await world.conversation(python=pinned, tools=())

    assert await world.turn(conversation, ("shop.pages", {})) == ["[true]"]
