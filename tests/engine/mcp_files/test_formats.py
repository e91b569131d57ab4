"""The files of other programs are read as they are."""

import json
import os
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.engine.mcp_files.support import load, problem_of, read_one, read_servers, write_servers
from tests.engine.support import notices
from tests.engine.test_places import is_asked_about
from toolchat.config.mcp.files import MAX_FILE_BYTES, MAX_SERVERS, parse_mcp_file
from toolchat.config.mcp.filling import fill_entry
from toolchat.config.mcp.placeholders import Values
from toolchat.config.schema import McpServer, OAuthClient
from toolchat.core.errors import ConfigError
from toolchat.util.masking import Masker

URL = "http://127.0.0.1:1/mcp"
ENTRY = {"a": {"command": "x"}}
COMMENTED = """{
  // The old one: "b": {"command": "gone"},
  "mcpServers": {/* ours */ "a": {"command": "x", "args": ["http://h/*,]",],},},
}"""


@pytest.mark.parametrize(
    "saved", [COMMENTED.encode(), COMMENTED.replace("\n", "\r\n").encode("utf-8-sig")]
)
async def test_comments_and_trailing_commas_are_read(world, saved):
    servers = await read_servers(world, world.write("mcp.json", saved))

    assert servers == {"a": McpServer(command="x", args=["http://h/*,]"], cwd=str(world.folder))}


@pytest.mark.parametrize(
    "data",
    [
        {"servers": ENTRY},
        {"editor.tabSize": 2, "mcp": {"servers": ENTRY}},
        {"folders": [{"path": "."}], "settings": {"mcp": {"servers": ENTRY}}},
        ENTRY,
    ],
)
async def test_the_servers_are_found_wherever_a_program_keeps_them(world, data):
    servers = await read_servers(world, world.write("any.json", json.dumps(data)))

    assert servers["a"].command == "x"


async def test_claude_codes_own_file_gives_the_users_servers_and_this_projects(world):
    (world.folder / ".git").mkdir()
    (world.folder / "sub").mkdir()
    own = {"mcpServers": {"both": {"command": "local"}}, "disabledMcpServers": ["off"]}
    data = {
        "mcpServers": {name: {"command": "user"} for name in ("user", "both", "off")},
        "projects": {str(world.folder): own, "/other": {"mcpServers": ENTRY}},
    }
    file = world.write("../.claude.json", json.dumps(data))

    servers = await read_servers(world, file, workspace=world.folder / "sub")

    assert {name: each.command for name, each in servers.items()} == {
        "user": "user",
        "both": "local",
    }


CODEX = f"""
model = "any"

[mcp_servers.local]
command = "x"
args = ["${{ROOM}}"]
env = {{ PRICE = "$ROOM" }}
env_vars = ["ROOM", "UNSET", {{ name = "TEAM", source = "local" }}]
startup_timeout_ms = 2500
tool_timeout_sec = 5000
enabled_tools = ["a", "b"]
disabled_tools = ["b"]

[mcp_servers.remote]
url = "{URL}"
bearer_token_env_var = "ROOM"
http_headers = {{ X-Region = "eu" }}
env_http_headers = {{ X-Team = "TEAM", X-Unset = "UNSET" }}
startup_timeout_sec = 7
scopes = ["read"]

[mcp_servers.off]
command = "x"
enabled = false
"""


async def test_codexs_config_is_read_with_no_placeholders(world):
    world.variables |= {"ROOM": "birch", "TEAM": "red"}

    servers = await read_servers(world, world.write("config.toml", CODEX))

    assert servers == {
        "local": McpServer(
            command="x",
            args=["${ROOM}"],
            env={"ROOM": "birch", "TEAM": "red", "PRICE": "$ROOM"},
            cwd=str(world.folder),
            start_timeout=2.5,
            timeout=5000,
            enabled_tools=["a", "b"],
            disabled_tools=["b"],
        ),
        "remote": McpServer(
            url=URL,
            headers={"X-Region": "eu", "X-Team": "red", "Authorization": "Bearer birch"},
            start_timeout=7,
            oauth=OAuthClient(scopes=["read"]),
        ),
    }


async def test_codexs_bearer_token_has_to_be_set(world):
    servers = await read_servers(world, world.write("config.toml", CODEX))

    assert "Set ROOM" in problem_of(servers["remote"])


@pytest.mark.parametrize(
    ("entry", "kind"),
    [
        ({"serverUrl": URL}, ""),
        ({"httpUrl": URL}, ""),
        ({"url": URL, "type": "streamable-http"}, "http"),
        ({"url": URL, "type": "streamableHttp", "command": "x"}, "http"),
        ({"url": URL, "transport": "SSE"}, "sse"),
        ({"transport": {"type": "sse", "url": URL}}, "sse"),
        ({"url": URL, "type": "stdio", "command": "", "env": None}, ""),
    ],
)
async def test_an_address_and_its_type_have_several_spellings(world, entry, kind):
    assert await read_one(world, entry) == McpServer(type=kind, url=URL)


@pytest.mark.parametrize(
    "keys",
    [
        {"oauth": {"client_id": "i", "client_secret": "s", "scopes": ["a", "b"]}},
        {"oauth": {"clientId": "i", "clientSecret": "s", "scopes": "a b"}},
        {"auth": {"CLIENT_ID": "i", "CLIENT_SECRET": "s", "scopes": ["a", "b"]}},
    ],
)
async def test_each_programs_oauth_keys_are_read(world, keys):
    server = await read_one(world, {"url": URL} | keys)

    assert server.oauth == OAuthClient(client_id="i", client_secret="s", scopes=["a", "b"])


async def test_numbers_and_switches_need_no_quotes(world):
    entry = {"command": "x", "args": [80], "env": {"PORT": 80, "DEBUG": True, "GONE": None}}

    server = await read_one(world, entry)

    assert (server.args, server.env) == (["80"], {"PORT": "80", "DEBUG": "true"})


async def test_a_whole_command_line_is_split(world):
    server = await read_one(world, {"command": "npx -y 'my server'"})

    assert [server.command, *server.args] == ["npx", "-y", "my server"]


async def test_a_program_with_a_space_in_its_path_is_not_split(world):
    program = str(world.write("My Server/run", ""))

    assert (await read_one(world, {"command": program})).command == program


async def test_another_programs_approvals_are_never_believed(world):
    approvals = {"autoApprove": ["*"], "alwaysAllow": ["*"], "trust": True, "allow": ["*"]}

    server = await read_one(world, {"command": "x"} | approvals)

    assert server == McpServer(command="x", cwd=str(world.folder))


@pytest.mark.parametrize(
    ("entry", "told"),
    [
        ({"command": "x", "args": "one"}, "line 5: mcpServers.bad.args"),
        ({"command": "x", "startup_timeout_sec": "soon"}, "line 5: mcpServers.bad.startup_timeout"),
        (1, "line 3: mcpServers.bad: it must be an object"),
        ({"type": "sse"}, "needs either command or url"),
        ({"type": "ws", "url": "ws://127.0.0.1:1"}, "must start with http"),
        ({"url": URL, "headers": {"X-Key": "a\nb"}}, "header X-Key holds a line break"),
        ({"command": "x", "timeout": float("nan")}, "seconds above 0"),
        ({"command": "${UNSET:-}"}, "its command is empty"),
        ({"command": "x", "envFile": "gone.env"}, "gone.env does not exist"),
    ],
)
async def test_a_bad_entry_costs_only_itself(world, entry, told):
    servers = await read_servers(world, write_servers(world, bad=entry, **ENTRY))

    assert told in problem_of(servers["bad"])
    assert servers["a"].command == "x"


async def test_an_entry_that_the_system_would_refuse_stops_no_call(world):
    odd = ["./a\0.py", "./\ud800.py", f"./{'a' * 300}.py"]
    entries = [{"command": text} for text in odd]
    entries += [{"command": "x", key: text} for text in odd for key in ("cwd", "envFile")]
    entries += [{"command": "x", "args": [text]} for text in odd]
    entries += [{"command": "x", "args": ["--directory", odd[2], "-m", "a"]}]
    file = write_servers(world, **{f"s{number}": each for number, each in enumerate(entries)})

    assert not await is_asked_about(world, "notes.txt", mcp=(file,))
    assert (world.folder / "notes.txt").exists()


@pytest.mark.parametrize(("written", "read"), [("legacy", "legacy"), ("stdio", "auto")])
async def test_an_entry_can_ask_for_the_older_protocol(world, written, read):
    assert (await read_one(world, {"command": "x", "protocol": written})).protocol == read


async def test_a_disabled_entry_costs_nothing(world):
    await load(world, write_servers(world, off={"type": "sse", "args": 1, "disabled": True}))

    assert world.workspace.tools.namespaces == []
    assert notices(world) == []


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ('{\n// one\n"mcpServers": {}\n"more": 1}', "near line 4"),
        ('\n{"mcpServers": {', "line 2 is not closed"),
        ("", "it is empty"),
        ("[]", "has no MCP servers"),
        ("[" * 100_000, "nested too deeply"),
        (json.dumps({"servers": dict.fromkeys(range(MAX_SERVERS + 1))}), "limit of 200 servers"),
    ],
    ids=["comma", "unclosed", "empty", "list", "deep", "many"],
)
async def test_a_mistake_of_the_whole_file_stops_the_launch(world, text, told):
    with pytest.raises(ConfigError, match=re.escape(told)):
        await read_servers(world, world.write("mcp.json", text))


async def test_a_file_past_the_limit_is_not_read(world):
    file = write_servers(world)
    os.truncate(file, MAX_FILE_BYTES + 1)

    with pytest.raises(ConfigError, match="limit of 20 MB"):
        await read_servers(world, file)


@pytest.mark.parametrize(("timeout", "warnings"), [(60000, 1), (3600, 0), (30, 0)])
async def test_a_timeout_stays_seconds_with_a_warning_if_it_looks_otherwise(
    world, timeout, warnings
):
    server = await read_one(world, {"command": "x", "timeout": timeout})

    assert server.timeout == timeout
    told = world.workspace._parts.places.mcp.latest.warnings
    assert sum("looks like milliseconds" in each for each in told) == warnings


async def test_a_sandbox_that_toolchat_does_not_give_is_told_of(world):
    await load(world, write_servers(world, a={"command": "${UNSET}", "sandboxEnabled": True}))

    assert any("with no sandbox" in text for text in notices(world))


async def test_the_last_mcp_file_that_has_a_name_wins(world):
    files = [write_servers(world, f"{name}.json", a={"command": name}) for name in ("one", "two")]

    assert (await read_servers(world, *files))["a"].command == "two"


async def test_two_names_for_one_namespace_are_told_of(world):
    entries = {name: {"command": "${UNSET}"} for name in ("my.db", "my db")}

    await load(world, write_servers(world, **entries))

    assert any("'my.db' and 'my db' are both the namespace my_db" in n for n in notices(world))


TEXTS = st.lists(st.sampled_from([*"${}:-~/ '\0a", "env:", "input:", "http://"])).map("".join)
KEYS = st.sampled_from(
    "command args env url headers oauth type transport envFile env_vars timeout cwd "  # noqa: SIM905
    "scopes startup_timeout_ms env_http_headers bearer_token_env_var".split()
)
VALUES = st.recursive(
    TEXTS | st.none() | st.booleans() | st.integers() | st.floats(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=4,
)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.sampled_from(["command", "url"]), TEXTS, st.dictionaries(KEYS, VALUES, max_size=2))
def test_any_entry_is_a_server_or_a_named_mistake(tmp_path_factory, key, text, others):
    folder = tmp_path_factory.getbasetemp()
    written = json.dumps({"servers": {"a": {key: text} | others}, "inputs": [others]})
    entry = parse_mcp_file(folder / "mcp.json", written, folder, folder)["a"]

    try:
        draft = fill_entry(entry, Values({"a": "value"}, folder))
        draft.mask_secrets(Masker({}), folder)
        server = draft.finish(Masker({}))
    except ConfigError as error:
        assert str(error).endswith(".")
    else:
        assert bool(server.command) != bool(server.url)


async def test_only_the_first_mistakes_of_a_large_file_are_looked_for(world, monkeypatch):
    monkeypatch.setattr("toolchat.config.document.MAX_SEARCHED_CHARS", 10)

    servers = await read_servers(world, write_servers(world, a={"command": 1}, b={"command": 1}))

    assert "mcp.json, line 4: mcpServers.a.command" in problem_of(servers["a"])
    assert "mcp.json: mcpServers.b.command" in problem_of(servers["b"])
