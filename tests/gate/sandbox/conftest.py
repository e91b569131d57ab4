import json
import os

import pytest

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
