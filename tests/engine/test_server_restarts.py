"""Saving an MCP server's code starts it again, and what the server writes itself does not."""

import asyncio
import os
import time

import pytest

from tests.engine.support import cancel, notices
from tests.engine.test_places import is_asked_about
from tests.support.desk import ONLY_DESK, PING, configure_desk, count_starts, save_desk
from tests.support.waiting import until
from toolchat.core import events as ev
from toolchat.toolsets import server_saves

WRITING = "def {}():\n    Path({!r}).write_text(f'# {{__import__(\"time\").time_ns()}}')"


async def start(world, changes="", *arguments):
    save_desk(world, changes)
    configure_desk(world, *arguments)
    conversation = await world.conversation(**ONLY_DESK)
    await world.workspace.tools.load_all()
    return conversation


@pytest.fixture
async def watch(world):
    tasks = []
    yield lambda: tasks.append(asyncio.create_task(world.workspace.tools.watch()))
    for task in tasks:
        await cancel(task)


async def look_for_saves(world, times=1):
    for _ in range(times):
        await world.workspace.tools.load_all()


async def test_a_saved_server_restarts_and_its_new_tools_are_named(world, watch):
    conversation = await start(world)
    assert await world.turn(conversation, PING) == ["old"]
    watch()

    save_desk(world, "ANSWER = 'new'\nTOOLS = ['ping', 'book']")

    await until(lambda: "The tools of desk have changed:\n  + book" in notices(world))
    assert await world.turn(conversation, PING) == ["new"]
    assert count_starts(world) == 2


async def test_a_saved_module_restarts_its_server(world, watch):
    world.write("words.py", "ANSWER = 'one'")
    conversation = await start(world, "from words import ANSWER")
    watch()

    world.write("words.py", "ANSWER = 'two'")

    await until(lambda: "Loaded desk." in notices(world))
    assert await world.turn(conversation, PING) == ["two"]


async def test_a_failed_server_comes_back_when_its_missing_module_is_written(world, watch):
    conversation = await start(world, "from words import ANSWER")
    assert "No module named 'words'" in notices(world)[0]
    watch()

    world.write("words.py", "ANSWER = 'mended'")

    await until(lambda: "Loaded desk." in notices(world))
    assert await world.turn(conversation, PING) == ["mended"]


async def test_a_new_module_does_not_restart_a_server_that_works(world):
    await start(world)

    world.write("json.py", "")
    await look_for_saves(world)

    assert count_starts(world) == 1


@pytest.mark.parametrize("name", ["x/build/tools.js", "x/rooms.yaml"])
async def test_the_model_is_asked_before_it_writes_what_would_restart_a_server(world, name):
    world.write("x/build/index.js", "import './tools.js'")
    world.write(name, "")
    words = '["--cwd", "x", "build/index.js", "rooms.yaml"]'
    world.configure(f'[mcp.desk]\ncommand = "false"\nargs = {words}')

    assert await is_asked_about(world, name)


async def test_a_script_that_is_saved_unchanged_restarts_its_server(world):
    await start(world)

    os.utime(world.folder / "server.py", (0, time.time() + 5))
    await look_for_saves(world, times=3)

    assert count_starts(world) == 2


async def test_a_server_stays_up_while_its_script_is_gone(world):
    conversation = await start(world)

    (world.folder / "server.py").unlink()

    assert await world.turn(conversation, PING) == ["old"]


async def test_a_running_call_ends_before_the_restart(world):
    waiting = """
        import time
        def on_call():
            while not Path("go").exists():
                time.sleep(0.01)
    """
    conversation = await start(world, waiting)
    turn = asyncio.create_task(world.turn(conversation, PING))
    await until(lambda: world.events_of(ev.CallRunning))

    save_desk(world, "ANSWER = 'new'")
    restart = asyncio.create_task(look_for_saves(world))
    await until(lambda: world.workspace.tools._catalog._use._lock._waiters)
    world.write("go", "")

    assert await turn == ["old"]
    await restart
    assert await world.turn(conversation, PING) == ["new"]


async def test_a_saved_settings_file_restarts_its_server(world):
    world.write("rooms.yaml", "one")
    reading = "ANSWER = Path('rooms.yaml').read_text()"
    conversation = await start(world, reading, "server.py", "rooms.yaml")

    world.write("rooms.yaml", "two")

    assert await world.turn(conversation, PING) == ["two"]


@pytest.mark.parametrize("name", ["shop.db", "state.json", "notes", "rooms.yaml", "made.py"])
async def test_a_file_that_a_call_writes_never_restarts_the_server(world, name):
    world.write(name, "")
    conversation = await start(world, WRITING.format("on_call", name), "server.py", "--file", name)

    await world.turn(conversation, PING)
    await look_for_saves(world)

    assert (world.folder / name).read_text()
    assert count_starts(world) == 1


@pytest.mark.parametrize(
    ("name", "restarts"),
    [
        ("rooms.yaml", 0),
        ("version.py", server_saves.MAX_RESTARTS),
    ],
)
async def test_a_file_that_each_start_writes_makes_no_loop(world, name, restarts, monkeypatch):
    monkeypatch.setattr(server_saves, "PAUSE_SECONDS", 0)
    world.write("rooms.yaml", "")
    world.write("version.py", "")
    await start(world, f"import version\n{WRITING.format('on_start', name)}", "server.py", name)

    await look_for_saves(world, times=restarts + 3)

    assert sum(f"desk seems to write {name} itself" in notice for notice in notices(world)) == 1
    assert count_starts(world) == 1 + restarts


async def test_a_file_that_changes_on_a_timer_makes_no_loop(world, monkeypatch):
    monkeypatch.setattr(server_saves, "PAUSE_SECONDS", 0)
    monkeypatch.setattr(server_saves, "GRACE_SECONDS", -60)
    world.write("rooms.yaml", "")
    await start(world, "", "server.py", "rooms.yaml")

    for tick in range(server_saves.MAX_RESTARTS + 2):
        world.write("rooms.yaml", str(tick))
        await look_for_saves(world)

    assert count_starts(world) == 1 + server_saves.MAX_RESTARTS


@pytest.mark.parametrize("name", ["words.py", "words.yaml"])
async def test_each_of_a_quick_row_of_saves_restarts_the_server(world, name):
    world.write(name, "")
    reading = f"import words\nANSWER = Path({name!r}).read_text()"
    world.write("words.py", "")
    conversation = await start(world, reading, "server.py", "words.yaml")

    for number in range(7):
        world.write(name, f"# {number}")
        await look_for_saves(world)

    assert await world.turn(conversation, PING) == ["# 6"]


async def test_the_last_of_a_long_row_of_saves_restarts_after_a_pause(world, watch, monkeypatch):
    monkeypatch.setattr(server_saves, "MAX_PROMPT_RESTARTS", 1)
    monkeypatch.setattr(server_saves, "MAX_RESTARTS", 2)
    monkeypatch.setattr(server_saves, "GRACE_SECONDS", 600)
    monkeypatch.setattr(server_saves, "PAUSE_SECONDS", 600)
    conversation = await start(world)
    for number in range(5):
        save_desk(world, f"ANSWER = '{number}'")
        await look_for_saves(world)
    assert count_starts(world) == 2
    watch()
    catalog = world.workspace.tools._catalog
    first_look = catalog._next_look
    await until(lambda: catalog._next_look is not first_look)

    monkeypatch.setattr(server_saves, "PAUSE_SECONDS", 0)

    await until(lambda: count_starts(world) == 3)
    assert await world.turn(conversation, PING) == ["4"]


async def test_code_that_was_taken_for_the_servers_own_restarts_it_later(world, monkeypatch):
    monkeypatch.setattr(server_saves, "MAX_RESTARTS", 0)
    monkeypatch.setattr(server_saves, "GRACE_SECONDS", 60)
    conversation = await start(world)
    save_desk(world, "ANSWER = 'passed over'")
    assert await world.turn(conversation, PING) == ["old"]

    monkeypatch.setattr(server_saves, "GRACE_SECONDS", -60)
    save_desk(world, "ANSWER = 'new'")

    assert await world.turn(conversation, PING) == ["new"]


async def test_settings_that_a_failing_start_writes_can_still_be_mended(world):
    writing = """
        def on_start():
            if "token" not in Path("rooms.yaml").read_text():
                Path("rooms.yaml").write_text("# Fill this in.")
                sys.exit(1)
    """
    world.write("rooms.yaml", "")
    conversation = await start(world, writing, "server.py", "rooms.yaml")
    await look_for_saves(world, times=2)

    world.write("rooms.yaml", "token: 1")

    assert await world.turn(conversation, PING) == ["old"]


async def test_a_list_that_the_server_announces_is_compared(world):
    growing = """
        def on_call():
            TOOLS.append("book")
            send(method="notifications/tools/list_changed")
    """
    conversation = await start(world, growing)

    await world.turn(conversation, PING)

    await until(lambda: notices(world) == ["The tools of desk have changed:\n  + book"])


async def test_a_banner_is_not_told_again_at_a_restart(world):
    await start(world, "print('Welcome')")

    await world.workspace.tools.reload()

    assert count_starts(world) == 2
    assert sum("Welcome" in notice for notice in notices(world)) == 1


async def test_a_saved_plugin_is_compared_too(world):
    world.plugin("own.py", "@tool\ndef job(): ...")
    await start(world)

    world.plugin("own.py", "@tool\ndef job(day: str): ...")
    await look_for_saves(world)

    expected = "The tools of own have changed:\n  ~ job: parameter day added"
    await until(lambda: expected in notices(world))
