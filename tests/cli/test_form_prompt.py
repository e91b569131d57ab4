"""An MCP server's form in `toolchat tools call`."""

import json
import subprocess
import sys

import pytest

from tests.support.terminal import Terminal
from tests.toolsets.mcp.test_elicitation import SERVER, question

PROPERTIES = {
    "guests": {"type": "integer", "maximum": 8},
    "room": {"enum": ["r1", "r2"], "enumNames": ["Garden", "Cellar"], "default": "r2"},
    "extras": {"type": "array", "items": {"enum": ["cake", "flowers"]}},
    "password": {"type": "string"},
}
CALL = ("tools", "call", "--no-builtin", "shop.ask", json.dumps({"question": question(PROPERTIES)}))


@pytest.fixture(autouse=True)
def shop(world):
    world.configure(f"[mcp.shop]\ncommand = '{sys.executable}'\nargs = ['{SERVER}', 'modern']\n")


def test_a_terminal_is_asked_field_by_field(world):
    with Terminal(world, *CALL, size=(200, 40)) as terminal:
        terminal.type("n\n")  # This is typed ahead, and so answers nothing.
        terminal.see("Fill in its form? [y/n]")
        terminal.type("y\n9\n4\n\n2, Cake\n")
        terminal.see(f"{'numbers, with commas> password':200}\n>")
        terminal.type("hush\n")
        terminal.see("Send this to shop?")
        assert "The MCP server shop asks" in terminal.text
        assert "✗ This does not fit: a whole number, at most 8." in terminal.text
        assert "hush" not in terminal.text

        terminal.type("y\n")
        assert terminal.wait_for_exit() == 0
    content = {"guests": 4, "room": "r2", "extras": ["flowers", "cake"], "password": "hush"}
    assert json.dumps({"action": "accept", "content": content}) in terminal.text


def test_the_terminal_is_read_where_the_event_loop_cannot_watch_it():
    """On macOS, kqueue refuses /dev/tty, just as epoll refuses /dev/null on Linux."""
    script = (
        "import asyncio; from toolchat.cli.tools.form_prompt import _read_typed;"
        "asyncio.run(_read_typed())"
    )

    done = subprocess.run(
        [sys.executable, "-c", script], stdin=subprocess.DEVNULL, capture_output=True, check=False
    )

    assert done.stderr.endswith(b"EOFError\n")


def test_a_pipe_is_nobody_to_ask(world):
    done = world.cli(*CALL, stdin="y\n")
    assert json.loads(done.stdout) == {"action": "accept", "content": {"room": "r2"}}
    assert "There is nobody to ask, so its defaults were sent" in done.stderr
