"""`toolchat auth login` and `logout`, in processes of their own."""

import re
import shlex
import signal
from contextlib import closing

import pytest

from tests.cli.file_keyring import read_entries, use_file_keyring
from tests.cli.processes import in_terminal, start
from tests.support.oauth_server import OAuthServer, approve
from tests.support.signing_in import BROWSER


@pytest.fixture
def crm(world):
    use_file_keyring(world)
    with closing(OAuthServer()) as server:
        world.write("my servers.json", '{"mcpServers": {"my.crm": {"url": "${CRM_URL}"}}}')
        world.write(".env", f"CRM_URL={server.url}")
        yield server


OPTIONS = ["--mcp", "my servers.json", "--env-file", ".env"]


def test_the_command_that_a_401_names_signs_in(world, crm):
    world.variables["BROWSER"] = BROWSER
    call = ["tools", "call", "my_crm.read", "{}", "--no-builtin", *OPTIONS]
    command = re.search(r"`toolchat (.*?)`", world.cli(*call).stderr)[1]

    address, outcome = world.cli(*shlex.split(command)).stdout.splitlines()

    assert command == shlex.join(["auth", "login", "my_crm", *OPTIONS])
    assert address.startswith(f"{crm.origin}/authorize?")
    assert outcome == "Signed in to my_crm."
    assert world.cli(*call).stdout == "done for [masked key]\n"


def test_an_address_can_be_pasted_while_a_browser_blocks(world, crm):
    # It would take the terminal's input if it had any, and stays until toolchat has ended.
    waiting = "cat; while [ ! -e ended ]; do sleep 0.1; done"
    world.variables["BROWSER"] = f"sh -c '{waiting}' %s"
    try:
        with in_terminal(world, "auth", "login", "my.crm", *OPTIONS) as terminal:
            terminal.expect(r"(http\S+)\s")
            callback = approve(terminal.match[1])
            terminal.sendline("what now?")
            terminal.expect_exact("That has no code in it.")
            terminal.sendline(callback)
            assert "Signed in to my_crm." in terminal.read()
    finally:
        world.write("ended", "")

    assert "its tokens are revoked" in world.cli("auth", "logout", "my.crm", *OPTIONS).stdout
    assert read_entries(world.folders.home) == {}


def test_ctrl_c_ends_the_wait(world, crm):
    with start(world, "auth", "login", "my.crm", *OPTIONS) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        _, stderr = process.communicate()

    assert process.returncode == 130
    assert b"Traceback" not in stderr
