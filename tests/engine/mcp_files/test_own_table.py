"""`[mcp.NAME]` in toolchat's own config, and what 0.1.0 made of an entry."""

import json

import pytest

from tests.engine.mcp_files.support import problem_of, read_one, read_servers
from toolchat.core.errors import ConfigError


@pytest.mark.parametrize(
    "words",
    [
        ["sh", "-c", ". ./.env; exec serve ${PORT:-80} ${ROOM}"],
        ["node", "-e", "console.error(`${name}`)"],
    ],
)
async def test_a_program_keeps_its_own_placeholders(world, words):
    world.variables["ROOM"] = "birch"
    world.configure(f'[mcp.a]\ncommand = "{words[0]}"\nargs = {json.dumps(words[1:])}')

    assert (await read_servers(world))["a"].args == words[1:]


async def test_a_variable_in_an_argument_is_filled_in_or_named(world):
    world.variables["ROOM"] = "birch"
    world.configure(
        '[mcp.a]\ncommand = "x"\nargs = ["${ROOM}"]\n[mcp.b]\ncommand = "x"\nargs = ["${UNSET}"]'
    )

    servers = await read_servers(world)

    assert servers["a"].args == ["birch"]
    assert "Set UNSET" in problem_of(servers["b"])


async def test_a_folder_beside_the_launch_is_still_found(world, monkeypatch):
    launch = world.folders.home / "launch"
    (launch / "server").mkdir(parents=True)
    monkeypatch.chdir(launch)
    world.configure('[mcp.a]\ncommand = "x"\ncwd = "server"\n[mcp.b]\ncommand = "x"\ncwd = "api"')

    servers = await read_servers(world)
    given = await read_one(world, {"command": "x", "cwd": "server"})

    assert servers["a"].cwd == given.cwd == str(launch / "server")
    assert servers["b"].cwd == str(world.folder / "api")


async def test_a_new_folder_in_the_workspace_moves_no_server(world, monkeypatch):
    monkeypatch.chdir(world.write("sub/server/main.py", "").parent.parent)

    server = await read_one(world, {"command": "x", "cwd": "server"})

    assert server.cwd == str(world.folder / "server")


async def test_a_mistake_in_a_table_costs_only_its_server(world):
    world.configure('[mcp.a]\ncomand = "x"\n\n[mcp.b]\ncommand = "x"')

    servers = await read_servers(world)

    assert "line 2: mcp.a.comand: unknown key; write command" in problem_of(servers["a"])
    assert servers["b"].command == "x"


@pytest.mark.parametrize(
    "line", ['deny = ["fs"]', 'Deny = ["fs"]', 'ask = "all"', "[mcp]\nask = 1"]
)
async def test_a_setting_that_has_slipped_into_a_table_is_not_dropped(world, line):
    world.configure(f'[mcp.a]\ncommand = "x"\n{line}')

    with pytest.raises(ConfigError, match=r"mcp\.a"):
        await read_servers(world)


def test_trust_refuses_a_project_with_a_mistake_in_a_table(world):
    world.write(".toolchat/config.toml", '[mcp.a]\ncomand = "x"')

    assert "mcp.a.comand" in world.cli("trust").stderr
