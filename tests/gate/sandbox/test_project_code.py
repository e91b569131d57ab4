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


@pytest.mark.usefixtures("needs_sandbox")
async def test_a_namespace_package_takes_one_mount_for_all_its_modules(world):
    for name in ("a", "b"):
        world.write(f"shop/{name}.py", "")
    plugin = world.write("orders.py", "import shop.a, shop.b")
    conversation = await world.conversation(approve, shipped=True, tools=(plugin,))
    command = "grep -c work/shop /proc/self/mountinfo"
    ended = await conversation.call("shell.run", json.dumps({"command": command}))
    assert ended.result.split()[0] == "1"
