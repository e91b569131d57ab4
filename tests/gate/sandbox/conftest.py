import json
import os
import subprocess

import pytest

from tests.gate.harness import make_call, make_parts
from tests.support.world import approve
from toolchat.gate.sandbox.bubblewrap import Sandbox


@pytest.fixture
def needs_sandbox(world, environment):
    problem = Sandbox(world.folder, environment).problem
    # In CI a missing sandbox must fail these tests, not skip them.
    if problem is not None and not os.environ.get("CI"):
        pytest.skip(problem)
    assert problem is None


@pytest.fixture
def shell(world):
    """Run a command through the shipped tool, and return its whole result."""
    conversations = []

    async def run(command, tool="shell.run", **more):
        if not conversations:
            conversations.append(await world.conversation(approve, shipped=True))
        ended = await conversations[0].call(tool, json.dumps({"command": command, **more}))
        return ended.result

    return run


@pytest.fixture
def confine(world, needs_sandbox):
    """Run a command behind the words that the gate hands a shell tool."""

    def run(command, **options):
        gate = make_parts(world, tools=(world.folder / "lib/own",), **options).gate
        context = gate.context_for(make_call("shell.run", commands=[command]))
        words = [*context.sandbox, "bash", "-c", command]
        return subprocess.run(
            words,
            cwd=world.folder,
            env=world.variables,
            capture_output=True,
            text=True,
        )

    return run
