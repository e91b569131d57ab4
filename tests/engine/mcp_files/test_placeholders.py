"""A placeholder is filled in, asked for or named, and a secret in it is masked."""

import asyncio
import json

import pytest

from tests.engine.mcp_files.support import (
    TOKEN,
    has_run,
    leaving_a_mark,
    load,
    problem_of,
    read_one,
    read_servers,
    write_servers,
)
from tests.engine.support import NO_TOOLS, cancel, notices
from tests.support.waiting import until
from toolchat.core.forms import FormAnswer

URL = "http://127.0.0.1:1/mcp"


@pytest.fixture(autouse=True)
def variables(world):
    world.variables |= {"ROOM": "birch", "EMPTY": "", "TRICKY": "${ROOM} $ROOM"}


@pytest.mark.parametrize(
    ("written", "filled"),
    [
        ("${ROOM}/${env:ROOM}", "birch/birch"),
        ("${ROOM:-oak} ${UNSET:-oak} ${EMPTY:-oak} ${env:UNSET:-oak}", "birch oak oak oak"),
        ("${UNSET:-${ROOM}}", "birch"),
        ("<${EMPTY}${UNSET:-}>", "<>"),
        ("${TRICKY}", "${ROOM} $ROOM"),
        ("${workspaceFolderBasename}${/}${pathSeparator}", "work//"),
        ("$ROOM $1 ${1} ${#x} ${x%y} $$", "$ROOM $1 ${1} ${#x} ${x%y} $$"),
    ],
)
async def test_an_argument_is_filled_in(world, written, filled):
    assert (await read_one(world, {"command": "x", "args": [written]})).args == [filled]


async def test_the_command_and_its_folder_are_filled_in(world):
    server = await read_one(world, {"command": "${userHome}/x", "cwd": "${ROOM}"})

    assert server.command == f"{world.folders.home}/x"
    assert server.cwd == str(world.folder / "birch")


async def test_an_address_its_headers_and_its_client_are_filled_in(world):
    entry = {"url": URL + "/${ROOM}", "headers": {"A": "$ROOM"}, "auth": {"CLIENT_ID": "${ROOM}"}}

    server = await read_one(world, entry)

    assert server.url == f"{URL}/birch"
    assert server.headers == {"A": "birch"}
    assert server.oauth.client_id == "birch"


async def test_toolchats_own_config_needs_no_braces_in_env(world):
    world.configure('[mcp.a]\ncommand = "x"\nenv = { A = "$ROOM ${ROOM} $UNSET", B = "pa$word" }')

    assert (await read_servers(world))["a"].env == {"A": "birch birch $UNSET", "B": "pa$word"}


@pytest.mark.parametrize("table", ["servers", "mcp.servers"])
async def test_vs_code_leaves_a_name_without_braces(world, table):
    server = await read_one(world, {"command": "x", "env": {"A": "$ROOM"}}, table=table)

    assert server.env == {"A": "$ROOM"}


async def test_claude_desktop_leaves_the_arguments(world):
    entry = {"command": "x", "args": ["${ROOM}"], "env": {"A": "${ROOM}"}}

    server = await read_one(world, entry, "claude_desktop_config.json")

    assert (server.args, server.env) == (["${ROOM}"], {"A": "birch"})


async def test_a_shell_script_keeps_its_own_variables(world):
    script = ". ./.env; echo $1 ${FROM_FILE} ${EMPTY} "
    entry = {"command": "bash", "args": ["-lc", script + "${ROOM}"], "env": {"EMPTY": "own"}}

    assert (await read_one(world, entry)).args == ["-lc", script + "birch"]


async def test_an_argument_may_name_a_variable_that_the_server_is_given(world):
    entry = {"command": "mcp-remote", "args": ["Authorization:${AUTH}"], "env": {"AUTH": "x"}}

    assert (await read_one(world, entry)).args == ["Authorization:${AUTH}"]


async def test_the_workspace_folder_is_the_one_that_holds_an_editors_file(world):
    entry = {"command": "x", "args": ["${workspaceFolder}/a", "~/b"]}

    server = await read_one(world, entry, "api/.vscode/mcp.json", "servers")

    assert server.args == [f"{world.folder}/api/a", f"{world.folders.home}/b"]
    assert server.cwd == f"{world.folder}/api"


async def test_in_the_users_cursor_file_the_workspace_folder_is_toolchats(world):
    write_servers(world, "../.cursor/mcp.json", a={"command": "${workspaceFolder}"})

    servers = await read_servers(world, world.folders.home / ".cursor/mcp.json")

    assert servers["a"].command == str(world.folder)


async def test_a_code_workspace_names_its_folders(world):
    entry = {"command": "${workspaceFolder:Back}", "args": ["${workspaceFolder}"]}
    data = {
        "folders": [{"path": "web"}, {"path": "api", "name": "Back"}],
        "settings": {"mcp": {"servers": {"a": entry}}},
    }

    servers = await read_servers(world, world.write("x.code-workspace", json.dumps(data)))

    assert servers["a"].command == f"{world.folder}/api"
    assert servers["a"].args == [f"{world.folder}/web"]


async def test_an_entrys_env_file_lies_under_its_env(world):
    world.write(".env", f"A=file\nAPI_TOKEN={TOKEN}")
    entry = {"command": "x", "envFile": "${workspaceFolder}/.env", "env": {"A": "own"}}

    assert (await read_one(world, entry)).env == {"A": "own", "API_TOKEN": TOKEN}
    assert TOKEN not in world.workspace.mask(TOKEN)


async def test_the_env_file_option_fills_placeholders(world):
    env_file = world.write(".env", "ROOM=oak")

    assert (await read_one(world, {"command": "${ROOM}"}, env_file=env_file)).command == "oak"


@pytest.mark.parametrize(
    ("keys", "variable"),
    [
        ({"args": ["${UNSET}"]}, "UNSET"),
        ({"args": ["${A:-${UNSET}}"]}, "UNSET"),
        ({"env": {"A": "${env:UNSET}"}}, "UNSET"),
        ({"env": {"A": "Bearer $UNSET"}}, "UNSET"),
        ({"env": {"A": "${input:api-key}"}}, "TOOLCHAT_INPUT_API_KEY"),
        ({"cwd": "${config:python.path}"}, "TOOLCHAT_INPUT_PYTHON_PATH"),
    ],
)
async def test_a_placeholder_with_no_value_is_named_and_never_sent(world, keys, variable):
    entries = {"a": leaving_a_mark("a") | keys, "b": leaving_a_mark("b")}

    await load(world, write_servers(world, **entries))

    assert any(f"Set {variable} " in text for text in notices(world))
    assert not has_run(world, "a")
    assert has_run(world, "b")


@pytest.mark.parametrize("written", ["${input:shop-key}", "$SHOP_KEY2"])
async def test_a_placeholder_with_no_value_is_not_taken_for_the_secret(world, written):
    server = await read_one(world, {"command": "x", "env": {"API_KEY": written}})

    assert f"no value for {written}" in problem_of(server)


def write_inputs(world, *names, **described):
    entries = {name: leaving_a_mark(name) for name in names}
    for entry in entries.values():
        entry["args"].append("${input:pin}")
    data = {"inputs": [{"id": "pin", "type": "promptString"} | described], "servers": entries}
    return world.write(f"{names[0]}.json", json.dumps(data))


async def test_with_nobody_to_ask_a_variable_supplies_an_input(world):
    world.variables["TOOLCHAT_INPUT_PIN"] = "set"

    servers = await read_servers(world, write_inputs(world, "a", default="usual"))

    assert servers["a"].args[-1] == "set"


async def test_with_nobody_to_ask_an_input_has_its_default(world):
    servers = await read_servers(world, write_inputs(world, "a", default="usual"))

    assert servers["a"].args[-1] == "usual"


class User:
    """Answers each form with what is put into `typed`, and declines for None."""

    def __init__(self, world):
        self.world = world
        self.forms = []
        self.typed = asyncio.Queue()

    async def start(self, *files):
        await self.world.conversation(mcp=files, **NO_TOOLS)
        self.world.workspace.set_form_filler(self.fill)
        self.tools = self.world.workspace.tools
        self.watching = asyncio.create_task(self.tools.watch())

    async def fill(self, form):
        self.forms.append(form)
        value = await self.typed.get()
        if value is None:
            return FormAnswer("decline")
        return FormAnswer("accept", dict.fromkeys(form.schema["properties"], value))

    def answer(self, *values):
        for value in values:
            self.typed.put_nowait(value)

    async def until_given(self, name, *values):
        mark = self.world.folder / f"{name}.ran"
        # A server that ends at once is started twice, to try each protocol.
        await until(lambda: mark.exists() and set(mark.read_text().split()) == set(values))


@pytest.fixture
async def user(world):
    made = User(world)
    yield made
    await cancel(made.watching)


async def test_an_input_is_asked_for_once_for_all_the_servers_of_its_file(world, user):
    user.answer("plain-looking")

    await user.start(write_inputs(world, "a", "b", password=True, description="Your PIN"))

    await user.until_given("a", "plain-looking")
    await user.until_given("b", "plain-looking")
    (form,) = user.forms
    assert form.schema["properties"]["TOOLCHAT_INPUT_PIN"]["title"] == "Your PIN"
    assert form.secret_fields == {"TOOLCHAT_INPUT_PIN"}
    assert not form.is_from_server
    assert "plain" not in world.workspace.mask("plain-looking")


async def test_an_answer_never_goes_to_another_files_server(world, user):
    user.answer("one", "two")

    await user.start(write_inputs(world, "a"), write_inputs(world, "b"))

    await user.until_given("a", "one")
    await user.until_given("b", "two")


async def test_a_question_holds_up_no_other_server_and_its_default_is_only_offered(world, user):
    asking = write_inputs(world, "a", default="eu", options=["us", {"value": "eu"}])
    await user.start(asking, write_servers(world, b=leaving_a_mark("b")))
    await until(lambda: user.forms)

    await user.tools.load_all()

    assert has_run(world, "b")
    assert not has_run(world, "a")
    field = user.forms[0].schema["properties"]["TOOLCHAT_INPUT_PIN"]
    assert (field["enum"], field["default"]) == (["us", "eu"], "eu")


async def test_a_declined_question_comes_back_only_with_a_reload(world, user):
    user.answer(None, "one", "two")
    await user.start(write_inputs(world, "a"), write_inputs(world, "b"))
    await user.until_given("b", "one")

    await user.tools.reload(["a"])

    await user.until_given("a", "two")


async def test_a_reload_asks_again_if_the_server_has_failed(world, user):
    user.answer("wrong", "right")
    await user.start(write_inputs(world, "a"))
    await user.until_given("a", "wrong")
    await user.tools.load_all()

    await user.tools.reload()

    await user.until_given("a", "wrong", "right")


@pytest.mark.parametrize(
    "entry",
    [
        {"command": "x", "env": {"API_TOKEN": TOKEN}},
        {"command": "x", "env": {"DATABASE": f"postgres://me:{TOKEN}@db/shop"}},
        {"command": "x", "args": ["--api-key", TOKEN]},
        {"command": "x", "args": [f"--token={TOKEN}"]},
        {"command": "x", "args": ["-e", f"GITHUB_PAT={TOKEN}"]},
        {"command": "x", "args": ["--header", f"Authorization: Bearer {TOKEN}"]},
        {"command": "x", "args": ["${SHOP_SECRET}"]},
        {"command": "sh", "args": ["-c", f"cd api && ./serve --token {TOKEN}"]},
        {"command": "x", "args": ["--token", TOKEN, "${UNSET}"]},
        {"url": URL, "headers": {"Authorization": f"Bearer {TOKEN}"}},
        {"url": f"{URL}?api_key={TOKEN}"},
        {"url": f"http://me:{TOKEN}@127.0.0.1:1"},
        {"url": URL, "oauth": {"client_secret": TOKEN}},
    ],
)
async def test_a_secret_is_masked_wherever_an_entry_keeps_it(world, entry):
    world.variables["SHOP_SECRET"] = TOKEN

    await read_one(world, entry)

    assert TOKEN not in world.workspace.mask(f"It was {TOKEN}.")


@pytest.mark.parametrize(
    "keys",
    [
        {"env": {"AUTH_HEADER": "Bearer PLAINenough123"}},
        {"env": {"API_HEADERS": "Accept:text/plain,X-API-Key:PLAINenough123"}},
        {"env": {"ORACLE": "scott/PLAINenough123@localhost:1521/x"}},
        {"args": ['API_KEY="PLAINenough123"']},
    ],
)
async def test_a_secret_that_does_not_look_random_is_known_by_its_place(world, keys):
    await read_one(world, {"command": "x"} | keys)

    assert "PLAIN" not in world.workspace.mask("The key PLAINenough123 is wrong.")


async def test_what_only_looks_random_is_not_masked(world):
    commit = "3f9a1c7e5b2d8f4a6c0e9b1d7f3a5c8e2b4d6f0a"
    path = "/usr/store/9fj2k4l6m8n0p1q3r5s7t9v1w3x5y7z9-node/bin"

    await read_one(world, {"command": "x", "args": [commit], "env": {"PATH": path}})

    assert world.workspace.mask(f"{commit} {path}") == f"{commit} {path}"


async def test_a_header_that_cannot_be_sent_is_not_quoted(world):
    world.variables["KEY"] = "first\nsecond"

    server = await read_one(world, {"url": URL, "headers": {"A": "${KEY}"}})

    assert "first" not in problem_of(server)
