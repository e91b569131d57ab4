"""`--mcp NAME=COMMAND` and `--mcp NAME=URL` give a server with no file."""

import click
import pytest
from click.testing import CliRunner

from tests.engine.mcp_files.support import TOKEN, read_servers
from tests.engine.setup.support import notices, record, resume, stored_bytes
from tests.engine.test_places import is_asked_about
from toolchat.cli.options import mcp_option
from toolchat.config.mcp.inline import InlineServer
from toolchat.config.schema import McpServer


def parse_option(written):
    @click.command()
    @mcp_option
    def command(mcp):
        return mcp[0]

    return CliRunner().invoke(command, ["--mcp", written], standalone_mode=False)


async def test_a_command_is_split_into_words_and_meets_no_shell(world):
    given = parse_option("a=DEBUG=1 python 'my server.py' --b=c ~/d $HOME ; *").return_value

    assert (await read_servers(world, given))["a"] == McpServer(
        command="python",
        args=["my server.py", "--b=c", f"{world.folders.home}/d", "$HOME", ";", "*"],
        env={"DEBUG": "1"},
        cwd=str(world.folder),
    )


async def test_an_address_is_taken_whole(world):
    given = parse_option("a=http://127.0.0.1:1/mcp?b=c'").return_value

    assert (await read_servers(world, given))["a"] == McpServer(url="http://127.0.0.1:1/mcp?b=c'")


def test_an_existing_file_of_that_name_wins(world, monkeypatch):
    file = world.write("a=b", "")
    monkeypatch.chdir(world.folder)

    assert parse_option("a=b").return_value == file


def test_a_command_may_be_longer_than_any_files_name():
    assert parse_option("a=" + "x" * 5000).return_value == InlineServer("a", "x" * 5000)


@pytest.mark.parametrize(
    ("written", "told"),
    [
        ("a=", "write a command"),
        ("=x", "give the server a name"),
        (f"http://127.0.0.1:1/mcp?key={TOKEN}", "NAME=URL"),
        (f"a=x --token '{TOKEN}", "quote that is not closed"),
        ("gone.json", "'gone.json' does not exist"),
        (".", "is a directory"),
        ("a=\udcff", "not UTF-8"),
    ],
)
def test_a_mistaken_option_is_named_without_its_secret(written, told):
    message = parse_option(written).exception.format_message()

    assert told in message
    assert TOKEN not in message


async def test_the_script_of_a_command_is_protected(world):
    assert await is_asked_about(world, "serve.py", mcp=(InlineServer("a", "x serve.py"),))


async def test_a_session_remembers_a_server_beside_a_file(world):
    given = (InlineServer("a", "true 'b c'"), world.write("mcp.json", '{"mcpServers": {}}'))
    info = await record(world, mcp=given)

    conversation = await resume(world, info)

    assert conversation.setup.mcp == given
    assert "--mcp 'a=true " in notices(world)


@pytest.mark.parametrize(
    "target",
    [
        "true --password 'hunter two'",
        "API_KEY=hunter true",
        "true postgres://me:hunter@db/shop",
        "http://127.0.0.1:1/mcp?token=hunter",
    ],
)
async def test_a_secret_in_the_option_is_not_stored(world, target):
    info = await record(world, mcp=(InlineServer("a", target),))
    assert b"hunter" not in stored_bytes(world)

    conversation = await resume(world, info)

    assert conversation.setup.mcp == ()
    assert "Not restored, since no key is stored" in notices(world)


async def test_a_placeholder_keeps_a_secret_out_of_a_remembered_option(world):
    world.variables["SHOP_TOKEN"] = TOKEN
    given = (InlineServer("a", "true --token ${SHOP_TOKEN}"),)
    info = await record(world, mcp=given)

    conversation = await resume(world, info)

    assert conversation.setup.mcp == given
    assert TOKEN.encode() not in stored_bytes(world)
