import asyncio
import json
import re
import shutil
from dataclasses import asdict
from pathlib import Path

import psutil
import pytest

from tests.support.server import answer
from toolchat.toolsets.plugins import shipped
from toolchat.toolsets.plugins.folder import PluginFolder
from toolchat.toolsets.plugins.process import HostProcess
from toolchat.util.folders import shipped_tools_folder

SHIPPED = PluginFolder(shipped_tools_folder(), shipped=True)
RENEWAL = "pytest tests/toolsets/plugins/test_shipped.py --snapshot-update"
UNUSED_MODULES = {
    "dotenv",
    "jsonschema",
    "llguidance",
    "mcp",
    "toolchat.sdk.messages",
    "toolchat.toolsets.declared.file",
    "toolchat.toolsets.plugins.process",
    "toolchat.toolsets.server_code",
}


def list_hosts():
    children = psutil.Process().children()
    return [each for each in children if is_host(each)]


def is_host(process):
    try:
        return "toolchat.sdk.host" in process.cmdline()
    except psutil.Error:
        return False


async def record_plugin(host, plugin):
    response = await host.load(plugin)
    loaded = asdict(response.reply)
    for tool in loaded["tools"]:
        tool["file"] = Path(tool["file"]).relative_to(plugin.folder.path).as_posix()
    return {"source": shipped.digest_source(plugin), "loaded": loaded}


async def write_records(environment):
    host = await HostProcess.start(environment, lambda _: None)
    try:
        records = {each.name: await record_plugin(host, each) for each in SHIPPED.find_plugins()}
    finally:
        await host.close()
    return json.dumps(records, indent=1) + "\n"


async def load_shipped(tools, folder=SHIPPED):
    tools.folders = [folder]
    await tools.load()


@pytest.fixture
async def record_file(tools, tmp_path, monkeypatch):
    """This record is fresh, so a stale one in the package fails only the test that says so."""
    file = tmp_path / "shipped.json"
    file.write_text(await write_records(tools.environment))
    monkeypatch.setattr(shipped, "RECORD_FILE", file)
    return file


@pytest.fixture
def harmless_write(record_file):
    """The record calls `fs.write` a read."""
    records = json.loads(record_file.read_text())
    for tool in records["fs"]["loaded"]["tools"]:
        tool["effect"] = "read"
    record_file.write_text(json.dumps(records))


async def test_the_snapshots_of_the_shipped_plugins_are_what_a_host_says(tools, pytestconfig):
    text = await write_records(tools.environment)
    if pytestconfig.getoption("--snapshot-update"):
        shipped.RECORD_FILE.write_text(text)
    assert shipped.RECORD_FILE.read_text() == text, f"shipped.json is stale. Run: {RENEWAL}"


async def test_the_shipped_tools_load_with_no_process(tools, record_file):
    await load_shipped(tools)
    assert tools.spec("fs.write").effect == "write"
    assert list_hosts() == []


def test_a_plain_answer_imports_nothing_for_calls_servers_or_declared_tools(world):
    if not all(map(shipped.read_record, SHIPPED.find_plugins())):
        pytest.skip(f"With a stale shipped.json, a host starts. Run: {RENEWAL}")
    world.server.play(answer("ok"))
    world.variables["PYTHONVERBOSE"] = "1"
    done = world.cli("run", "hello", *world.on_mock)
    imported = set(re.findall(r"^import '([\w.]+)'", done.stderr, re.MULTILINE))
    assert "toolchat.toolsets.catalog" in imported
    assert imported & UNUSED_MODULES == set()


async def test_the_first_call_starts_one_host_that_agrees_with_every_record(tools, record_file):
    await load_shipped(tools)
    offered = tools.catalog.tools
    for spec in offered:
        error = await tools.error(spec.name, no_such_parameter=1)
        assert "no such parameter" in str(error)
    assert tools.catalog.tools == offered
    assert len(list_hosts()) == 1


async def test_a_call_that_begins_to_stream_starts_the_host(world, record_file):
    conversation = await world.conversation(shipped=True)
    # Arguments that cannot be parsed never reach a host, so only the stream can have started one.
    await world.turn(conversation, ("fs__write", "not JSON"))
    async with asyncio.timeout(30):
        while not list_hosts():
            await asyncio.sleep(0.01)
    assert len(list_hosts()) == 1


@pytest.mark.parametrize("seconds", [0, 0.001, 0.05])
async def test_closing_ends_a_host_that_is_still_starting(tools, record_file, seconds):
    await load_shipped(tools)
    tools.catalog.prepare("fs")
    await asyncio.sleep(seconds)
    await tools.catalog.close()
    assert list_hosts() == []


async def test_a_call_runs_after_its_host_was_restarted_while_starting(tools, record_file):
    await load_shipped(tools)
    for seconds in (0, 0.001, 0.05):
        tools.catalog.prepare("fs")
        await asyncio.sleep(seconds)
        await tools.catalog.toolset("fs").close()
        assert list_hosts() == []
    await tools.result("fs.write", path="a.txt", content="a")
    assert (tools.workspace / "a.txt").read_text() == "a"


@pytest.mark.parametrize("edited", ["fs.py", "_text.py"])
async def test_a_plugin_that_was_edited_is_described_by_a_host(tools, harmless_write, edited):
    folder = shutil.copytree(SHIPPED.path, tools.workspace / "copy")
    with (folder / edited).open("a") as file:
        file.write("# An edit.\n")
    await load_shipped(tools, PluginFolder(folder, shipped=True))
    assert tools.spec("fs.write").effect == "write"


def test_a_users_copy_of_the_shipped_folder_has_no_record(record_file):
    plugin = PluginFolder(SHIPPED.path).find_plugins()[0]
    assert shipped.read_record(plugin) is None


@pytest.mark.parametrize("damage", ["", "[]", "{}", '{"fs": 1}', '{"fs": {"source": 1}}'])
async def test_a_damaged_record_does_no_harm(tools, record_file, damage):
    record_file.write_text(damage)
    await load_shipped(tools)
    assert tools.spec("fs.write").effect == "write"


async def test_a_tool_that_differs_from_its_record_does_not_run(tools, harmless_write):
    await load_shipped(tools)
    error = await tools.error("fs.write", path="a.txt", content="a")
    assert "call it again" in str(error)
    assert not (tools.workspace / "a.txt").exists()
    assert tools.spec("fs.write").effect == "write"


async def test_a_schema_that_another_pydantic_spells_otherwise_refuses_no_call(tools, record_file):
    records = json.loads(record_file.read_text())
    for tool in records["fs"]["loaded"]["tools"]:
        tool["parameters"]["properties"]["path"]["minLength"] = 1
        tool["description"] += " "
    record_file.write_text(json.dumps(records))
    await load_shipped(tools)
    await tools.result("fs.write", path="a.txt", content="a")
    assert (tools.workspace / "a.txt").read_text() == "a"
