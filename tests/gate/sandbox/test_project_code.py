"""A sandboxed command cannot change the project's code that a reload would run."""

import json

import pytest

from tests.support.interpreters import make_environment
from tests.support.world import approve


@pytest.mark.usefixtures("needs_sandbox")
@pytest.mark.parametrize(
    ("name", "is_writable"),
    [
        ("rates.py", False),
        ("shop/new.py", False),
        (".venv/start.pth", False),
        ("variables", False),
        ("unused.py", True),
    ],
)
async def test_a_command_writes_only_what_no_reload_runs(world, name, is_writable):
    for module in ("rates.py", "unused.py", "shop/__init__.py"):
        world.write(module, "")
    conversation = await world.conversation(
        approve,
        shipped=True,
        tools=(world.write("shop/orders.py", "import rates"),),
        python=make_environment(world.folder / ".venv"),
        env_file=world.write("variables", ""),
    )
    ended = await conversation.call("shell.run", json.dumps({"command": f"touch {name}"}))
    assert ("Read-only" not in ended.result) is is_writable
