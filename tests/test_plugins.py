"""Plugins in their hosts."""

import asyncio

import pytest

from tests.support.world import until
from toolchat import events as ev
from toolchat.masking import MASK

COUNTER = 'n = [0]\n@tool(effect="read")\ndef next() -> int:\n    n[0] += 1\n    return n[0]\n'


async def test_schemas_and_values_follow_the_type_hints(world):
    world.plugin("_kinds.py", "import enum\nclass Size(enum.Enum):\n    BIG = 'big'\n")
    world.plugin("json.py", '''
        import json, sqlite3
        from pydantic import BaseModel
        from . import _kinds
        database = sqlite3.connect(":memory:")
        class Box(BaseModel):
            size: _kinds.Size
            inner: "Box | None" = None
        @tool(effect="read")
        def pack(box: Box, schema: int = 2, _id: str = "") -> str:
            """Pack it.

            Args:
                box: What to pack.
            """
            return json.dumps([box.inner.size.name, schema, *database.execute("select 1").fetchone()])
    ''')  # fmt: skip
    chat = world.chat()
    assert (await chat.call("json.pack", '{"box": {"size": "big", "inner": {"size": "big"}}}')).shown == '["BIG", 2, 1]'
    assert "box.colour: no such" in (await chat.call("json.pack", '{"box": {"size": "big", "colour": 1}}')).shown
    box = chat.bench.catalog.namespaces["json"].tools[0].parameters["properties"]["box"]
    assert (box["description"], box["properties"]["size"]["enum"]) == ("What to pack.", ["big"])


@pytest.mark.parametrize(
    ("how", "told"),
    [
        ("key", "LookupError: key"),
        ("crash", "status 7"),
        ("hang", "timed out after 1 s"),
        ("refuse", "the tool failed"),
    ],
)
async def test_a_faulty_call_costs_only_itself(world, how, told):
    world.plugin("other.py", COUNTER)
    world.plugin("slow.py", 'import time\n@tool(effect="read")\ndef nap():\n    time.sleep(0.3)\n')
    chat = world.chat()
    await chat.call("other.next", "{}")
    bad, *beside = await world.turn(chat, ("lab.fault", {"how": how}), ("lab.echo", {"text": "a"}), ("slow.nap", {}))
    assert bad.startswith("[error]") and told in bad and "printed" not in bad and beside == ["a", "success"]
    assert any("printed words" in event.debug for event in world.of(ev.CallEnded))
    assert (await chat.call("other.next", "{}")).shown == "2"


@pytest.mark.parametrize(
    ("source", "told"),
    [
        ("def broken(:\n", "line 2"),
        ("import os\nos._exit(3)\n", "status 3"),
        ("import not_installed_anywhere\n", "install"),
        ("@tool(effect='safe')\ndef f(): ...\n", "effect must be"),
        ("@tool(grammar=regex('('))\ndef f(text: str): ...\n", "does not compile"),
        ("@tool\ndef f(*rest): ...\n", "line 2: f:"),
    ],
)
async def test_a_plugin_that_does_not_load_is_named(world, source, told):
    world.plugin("bad.py", source)
    assert (await world.chat().call("lab.echo", '{"text": "a"}')).shown == "a"
    assert told in world.of(ev.Notice)[0].text


async def test_a_plugin_that_hangs_at_load_does_not_hold_up_the_rest(world, monkeypatch):
    monkeypatch.setattr("toolchat.engine.workbench.PATIENCE_SECONDS", 0.1)
    world.plugin("stuck.py", "import time\ntime.sleep(600)\n")
    chat = world.chat()
    await chat.bench.refresh()
    await until(lambda: chat.bench.catalog.tools)
    assert await world.turn(chat, ("lab.echo", {"text": "a"})) == ["a"]
    assert "without stuck" in world.of(ev.Notice)[0].text


async def test_a_save_reloads_the_plugin_but_never_under_a_call(world):
    source = """
        import os, time
        @tool(effect="read")
        def get():
            while not os.path.exists("go"):
                time.sleep(0.01)
            return "{}"
    """
    world.plugin("live.py", source.format("old"))
    chat = world.chat()
    call = asyncio.create_task(chat.call("live.get", "{}"))
    await until(lambda: world.of(ev.CallRunning))
    world.plugin("live.py", source.format("new"))
    reload = asyncio.create_task(chat.bench.refresh())
    await asyncio.sleep(0.1)
    world.write("go", "")
    assert ((await call).shown, await reload, (await chat.call("live.get", "{}")).shown) == ("old", ["live"], "new")


async def test_the_later_folder_wins_with_a_notice(world):
    world.plugin("lab.py", COUNTER)
    assert (await world.chat().call("lab.next", "{}")).state == "invalid"
    assert "replaces" in world.of(ev.Notice)[0].text


async def test_context_gives_settings_secrets_and_progress(world, monkeypatch):
    world.configure('[settings.lab]\nregion = "north"')
    assert "auth set --secret lab.token" in (await world.chat().call("lab.known", "{}")).shown
    monkeypatch.setenv("TOOLCHAT_SECRET_LAB_TOKEN", "a-secret-of-20-chars")
    chat = world.chat()
    assert await world.turn(chat, ("lab.known", {})) == [f"north {MASK} 20"]
    assert world.of(ev.CallProgress)[0].text == "halfway" and "context" not in world.server.bodies[0].replace(
        "the context", ""
    )


async def test_a_grammar_is_checked_before_the_tool_runs(world):
    chat = world.chat()
    assert (await chat.call("lab.code", "AB-12")).shown == "valid AB-12"
    assert "at character 4" in (await chat.call("lab.code", "AB-x")).shown
    assert "ends before" in (await chat.call("lab.code", "AB-")).shown
