"""Each guide, from its first command to its last.

They use the `toolchat` beside this Python, or the one in the folder that TOOLCHAT_BIN names.
"""

import json
import os
import sys
import time
from pathlib import Path

import pytest

from tests.guides.guide import Guide, fits
from tests.support.server import Http, answer, asking, refusal
from tests.support.waiting import PATIENCE_SECONDS
from toolchat.config.profiles import LOCAL_SERVERS

ENTER = "\r"
ALT_UP = "\x1b[1;3A"
CTRL_S = "\x13"
CTRL_Y = "\x19"
F2 = "\x1bOQ"
F12 = "\x1b[24~"
SELECT_ALL = "\x1b[18~"


@pytest.fixture
def follow(world):
    """Give a function that opens a guide. No command of the page may be left at the end."""
    programs = os.environ.get("TOOLCHAT_BIN") or Path(sys.executable).parent
    world.variables["PATH"] = f"{programs}{os.pathsep}{world.variables['PATH']}"
    guides = []

    def open_guide(name):
        guides.append(Guide(world, name))
        return guides[-1]

    yield open_guide
    assert [step for guide in guides for step in guide.steps] == []


@pytest.fixture
def chosen_model(world):
    world.variables |= {"TOOLCHAT_BASE_URL": world.server.url, "TOOLCHAT_MODEL": "mock"}


def place_local_servers(world, **addresses):
    """Keep the welcome's search to this test's own server."""
    absent = f"{world.server.address}/absent"
    tables = [
        f'[profiles.{name}]\nbase_url = "{addresses.get(name, absent)}"\n' for name in LOCAL_SERVERS
    ]
    world.configure("".join(tables))
    del world.variables["TOOLCHAT_API_KEY"]


def approve(terminal, tool):
    """The dialog ignores a key that comes at once, or so often that it may be held."""
    title = f"Approve {tool}?"
    terminal.see(title)
    deadline = time.monotonic() + PATIENCE_SECONDS
    while title in terminal.text:
        assert time.monotonic() < deadline, terminal.text
        time.sleep(0.7)
        terminal.read(0)
        if title in terminal.text:
            terminal.type(CTRL_Y)


def say_the_result(request):
    return answer(f"The tool said {request['messages'][-1]['content']}")


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def whole_reply(**message):
    choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", **message}}
    return Http(200, {"choices": [choice]}, {"Content_Type": "application/json"})


def ask_for_weather(*cities):
    functions = [{"name": "get_weather", "arguments": json.dumps({"city": c})} for c in cities]
    calls = [
        {"id": f"call_{number}", "type": "function", "function": function}
        for number, function in enumerate(functions, 1)
    ]
    return whole_reply(tool_calls=calls)


def test_dots_stand_for_any_text_and_the_rest_must_be_there():
    assert fits("a  b\n...\nd\n", "a b\nc\nd\n")
    assert not fits("a b\n...\nd\n", "a b\nc\n")


def test_a_first_chat(world, follow):
    guide = follow("first-chat.md")
    place_local_servers(world, ollama=world.server.url)

    with guide.open() as terminal:
        terminal.see(guide.quote("Use ollama"))
        terminal.see(guide.quote("Run qwen3-4b here"))
        terminal.type(ENTER)
        terminal.see("other")
        terminal.type(ENTER)
        terminal.see("default")
        world.server.play(asking(("fs.list", {})), answer("It is empty."))
        terminal.type(guide.quote("List the files in this folder.") + ENTER)
        terminal.see("It is empty.")
        write = ("fs.write", {"path": "notes.txt", "content": "hello"})
        world.server.play(asking(write), answer("It is written."))
        terminal.type(guide.quote('Write "hello" to notes.txt') + ENTER)
        approve(terminal, "fs.write")
        terminal.see("It is written.")
    assert (world.folder / "notes.txt").read_text() == "hello"

    guide.run()
    assert not (world.folder / "notes.txt").exists()
    with guide.open() as terminal:
        terminal.see("It is written.")


def test_a_function_as_a_tool(world, follow, chosen_model):
    guide = follow("your-function.md")
    (world.folder / ".venv").symlink_to(sys.prefix)
    guide.run()

    world.server.play(asking(("orders.find_order", {"number": 7})), say_the_result)
    with guide.open() as terminal:
        terminal.see("mock")
        terminal.type(guide.quote("Where is order 7?") + ENTER)
        approve(terminal, "orders.find_order")
        terminal.see('The tool said {"status":"shipped"')

    guide.run()
    world.server.play(asking(("orders.find_order", {"number": 8})), say_the_result)
    guide.run()
    guide.run()


def test_an_mcp_server_under_development(world, follow, chosen_model):
    guide = follow("mcp-server.md")
    guide.run()
    guide.run()

    call = asking(("desk.free_rooms", {"day": "Monday"}))
    world.server.play(call, answer("That failed."), call, say_the_result)
    with guide.open() as terminal:
        terminal.see("mock")
        terminal.type(guide.quote("Which rooms are free on Monday?") + ENTER)
        terminal.see("That failed.")
        terminal.see("KeyError")
        edit(
            world.folder / "server.py",
            "return ROOMS[day]",
            guide.quote("return ROOMS[day.lower()]"),
        )
        terminal.type(ALT_UP + ENTER)
        terminal.see("The tool said")
    assert "Fjord" in world.server.results[-1]


@pytest.mark.planted_fault
def test_tapping_an_agent(world, follow):
    guide = follow("tap-an-agent.md")
    world.variables |= {"OPENAI_BASE_URL": world.server.url, "OPENAI_API_KEY": "sk-of-the-agent"}
    world.variables["ANTHROPIC_BASE_URL"] = world.server.address

    world.server.play(ask_for_weather("Oslo", "Rome"), refusal(400, "Invalid request."))
    with guide.open() as terminal:
        terminal.see("exit 1")
        terminal.see("f12 why")  # The record runs behind the program.
        terminal.type(F12)
        terminal.see("call_2")
    guide.run()
    guide.run(status=1)

    world.server.play(ask_for_weather("Oslo"), whole_reply(content="It is 18 degrees."))
    with guide.open() as terminal:
        terminal.see("It is 18 degrees.")
        terminal.see("exit")


def test_from_a_failure_to_a_check(world, follow, chosen_model):
    def follow_the_description(request):
        if request["messages"][-1]["role"] == "tool":
            return say_the_result(request)
        order = "A-7" if "whole id" in json.dumps(request["tools"]) else "7"
        return asking(("orders.find", {"order": order}))

    guide = follow("ci-check.md")
    world.server.fallback = follow_the_description
    guide.save_files()
    world.cli("run", guide.quote("Where is order A-7?"), "--tools", "tools")

    guide.run()
    with guide.open() as terminal:
        terminal.see("There is no order 7.")
        terminal.type(F2)
        terminal.see("request 2")
        terminal.type("f" + CTRL_S)
        terminal.see(guide.quote("Another call"))
        terminal.type(ENTER)
        terminal.see("Which tool")
        terminal.type("orders.find" + ENTER)
        terminal.see("cases.toml")
        expected = guide.quote('tool = "orders.find"\narguments = { order = "A-7" }')
        terminal.type(SELECT_ALL + expected.replace("\n", ENTER) + CTRL_S)
        terminal.see("tools check")
    guide.run(status=1)

    description = guide.quote("Look up an order's status by its whole id, such as B-12.")
    edit(world.folder / "tools/orders.py", "Look up an order's status.", description)
    for _ in range(5):
        guide.run()
    assert (world.folder / "check.xml").exists()
    assert (world.folder / "rerun.xml").exists()
