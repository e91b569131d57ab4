import tomllib

import pytest

from tests.support.environment import write_file
from tests.support.server import answer, asking
from toolchat.core.errors import ConfigError
from toolchat.core.tools import ToolSpec
from toolchat.devtools.cases import Case, append_case, case_from_turn, read_cases

TOOLS = [ToolSpec(name="lab.send", description="Send a message.", parameters={})]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "cases.toml"


async def read_steps(world, conversation):
    trace = await world.workspace.sessions.read_trace(conversation.status.info.id)
    return trace.steps


def test_an_appended_case_is_read_back(path):
    case = Case("Mail\nAda", "lab.send", {"to": "ada", "copies": [{"to": "bob"}]})

    append_case(path, case)

    assert read_cases(path, TOOLS) == [case]


def test_a_case_is_appended_to_a_file_from_windows(path):
    write_file(path, b'\xef\xbb\xbf[[case]]\r\nprompt = "Hi"\r\n')

    append_case(path, Case("Mail Ada", "lab.send"))

    assert read_cases(path, TOOLS) == [Case("Hi"), Case("Mail Ada", "lab.send")]


def test_empty_fields_are_left_out(path):
    append_case(path, Case("Hi"))

    assert tomllib.loads(path.read_text()) == {"case": [{"prompt": "Hi"}]}


def test_nulls_are_left_out_at_any_depth(path):
    append_case(path, Case("Hi", "lab.send", {"a": None, "b": [None, {"c": None, "d": 0}]}))

    assert read_cases(path, TOOLS)[0].arguments == {"b": [{"d": 0}]}


def test_an_unknown_tool_is_refused_with_its_line(path):
    write_file(path, '[[case]]\nprompt = "Hi"\n\n[[case]]\nprompt = "Mail"\ntool = "lab.sent"\n')

    with pytest.raises(ConfigError, match=r"line 6: case\.1\.tool: no tool is named 'lab\.sent'"):
        read_cases(path, TOOLS)


def test_a_misspelt_key_is_refused(path):
    write_file(path, '[[case]]\nprompt = "Hi"\ntools = "lab.send"\n')

    with pytest.raises(ConfigError, match=r"line 3: case\.0\.tools"):
        read_cases(path, TOOLS)


async def test_every_step_of_a_turn_gives_its_first_call(world):
    conversation = await world.conversation()
    await world.turn(conversation, ("lab.echo", {"text": "a"}), ("lab.count", {}))
    steps = await read_steps(world, conversation)

    for position in range(len(steps)):
        assert case_from_turn(steps, position) == Case("go", "lab.echo", {"text": "a"})


async def test_a_search_and_an_unreadable_call_are_not_what_a_case_expects(world):
    conversation = await world.conversation()
    world.server.play(asking(("tool_search", {"query": "invoice"})), asking(("lab.invoice", "{")))
    await world.turn(conversation, ("lab.invoice", {"number": 7}))

    case = case_from_turn(await read_steps(world, conversation), 0)

    assert case == Case("go", "lab.invoice", {"number": 7})


async def test_a_turn_without_calls_expects_none_whatever_follows_it(world):
    conversation = await world.conversation()
    world.server.play(answer("Hello"))
    await conversation.send("Hi")
    await world.turn(conversation, ("lab.count", {}))

    assert case_from_turn(await read_steps(world, conversation), 1) == Case("Hi")


async def test_the_last_turn_may_have_no_call(world):
    conversation = await world.conversation(tools=())
    world.server.play(answer("Hello"))
    await conversation.send("Hi")

    assert case_from_turn(await read_steps(world, conversation), 0) == Case("Hi")


async def test_a_typed_call_before_any_turn_gives_no_case(world):
    conversation = await world.conversation()
    await conversation.call("lab.count", "{}")

    assert case_from_turn(await read_steps(world, conversation), 0) is None
