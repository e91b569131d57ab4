"""Searching for deferred tools, and paging through a result that was cut."""

import pytest

from tests.engine.support import NO_TOOLS, notices, say
from tests.support.server import answer, asking
from tests.support.world import LAB, approve
from toolchat.core import events as ev
from toolchat.core.controls import ToolControls
from toolchat.dialects.schemas.basics import omit, simplify
from toolchat.engine.builtin_tools import (
    MAX_NAMESPACES_LISTED,
    RESULT_READ,
    TOOL_SEARCH,
    describe_search,
)
from toolchat.engine.builtin_toolset import MAX_TOOLS_FOUND, PageArguments, SearchArguments

LONG_ECHO = ("lab.echo", {"text": "0123456789", "times": 1000})


@pytest.fixture
async def searched(world):
    """This conversation's model has found 30 of a plugin's 60 tools."""
    tools = [
        f'@tool(effect="read")\ndef job{n}():\n    "Chore group{n // 5}."\n' for n in range(60)
    ]
    world.plugin("big.py", "".join(tools))
    conversation = await world.conversation(shipped=True)
    await world.turn(conversation, *(("tool_search", {"query": f"group{n}"}) for n in range(6)))
    return conversation


@pytest.mark.parametrize(
    ("spec", "model"), [(TOOL_SEARCH, SearchArguments), (RESULT_READ, PageArguments)]
)
def test_the_schema_that_is_sent_is_the_one_that_is_checked(spec, model):
    properties = spec.parameters["properties"]
    undescribed = {name: omit(schema, "description") for name, schema in properties.items()}

    assert spec.parameters | {"properties": undescribed} == simplify(model.model_json_schema())


async def test_a_search_loads_what_it_finds(world, searched):
    assert "big__job7" not in world.server.offered(0)
    assert "big__job7" in world.server.offered()


async def test_a_search_loads_only_a_few_of_many_matches(world, searched):
    await world.turn(searched, ("tool_search", {"query": "chore"}))

    assert len(world.events_of(ev.ToolsLoaded)[-1].names) == MAX_TOOLS_FOUND


async def test_a_turn_starts_with_under_twenty_tools_however_many_were_loaded(world, searched):
    await world.turn(searched, ("big.job0", {}))

    assert len(world.server.offered(-2)) == 19


async def test_a_deferred_tool_can_be_called_without_a_search(world):
    results = await world.turn(await world.conversation(), ("lab.invoice", {"number": 1}))

    assert results == ["invoice 1"]


async def test_a_search_does_not_find_a_tool_that_is_switched_off(world):
    conversation = await world.conversation()
    world.workspace.tools.set_enabled("lab.invoice", False)

    (result,) = await world.turn(conversation, ("tool_search", {"query": "invoices"}))

    assert "no further tool matches" in result


def test_the_search_tool_lists_only_so_many_namespaces():
    spec = describe_search({f"space{n}": "About it." for n in range(500)})

    assert spec.description.count("\n- ") == MAX_NAMESPACES_LISTED


async def test_a_cut_result_says_how_to_read_on_and_changes_no_tool(world):
    conversation = await world.conversation(shipped=True, tools=(LAB,))

    (shown,) = await world.turn(conversation, LONG_ECHO)

    assert len(shown) <= 4000
    assert "result_read(call=1, offset=" in shown
    assert "result_read" in world.server.offered(0)
    assert world.server.offered(1) == world.server.offered(0)


async def test_paging_joins_the_allowed_tools_only_once_a_result_is_cut(world):
    conversation = await world.conversation(shipped=True, tools=(LAB,))
    await world.workspace.tools.load()
    conversation.set_next_controls(ToolControls(allowed=("lab.echo",)))

    await world.turn(conversation, LONG_ECHO)

    assert world.server.offered(0) == ["lab__echo"]
    assert world.server.offered(1) == ["lab__echo", "result_read"]


async def test_without_the_shipped_tools_the_model_never_hears_of_paging(world):
    (shown,) = await world.turn(await world.conversation(), LONG_ECHO)

    assert "of 10,000 characters cut]" in shown
    assert "result_read" not in world.server.bodies[-1]


async def test_a_shared_result_does_not_tell_of_paging_either(world):
    conversation = await world.conversation()
    await conversation.call("lab.echo", '{"text": "0123456789", "times": 1000}')
    conversation.share_last_call()

    await say(world, conversation)

    assert "of 10,000 characters cut]" in world.server.bodies[-1]
    assert "result_read" not in world.server.bodies[-1]


async def test_the_users_own_words_about_paging_are_sent_as_they_are(world):
    text = "Why does it say: 5 characters cut; read them with result_read(call=1, offset=9)"
    world.server.play(answer("ok"))

    await (await world.conversation()).send(text)

    assert text in world.server.bodies[-1]


async def test_the_user_is_told_once_how_a_model_with_no_paging_can_read_more(world):
    other = ("lab.echo", {"text": "x", "times": 9000})
    world.server.play(asking(LONG_ECHO), asking(other), answer("ok"))

    await (await world.conversation()).send("go")

    [notice] = notices(world)
    assert "paging = true" in notice


async def test_a_cut_result_can_be_paged_through(world):
    world.configure("[profiles.generic]\npaging = true")
    conversation = await world.conversation()
    await world.turn(conversation, LONG_ECHO)

    first, last, beyond = await world.turn(
        conversation,
        ("result_read", {"call": 1}),
        ("result_read", {"call": 1, "offset": 9995}),
        ("result_read", {"call": 1, "offset": 10_000}),
    )

    assert first.endswith(
        "[characters 0 to 3921 of 10000; go on with result_read(call=1, offset=3921)]"
    )
    assert last == "56789\n[characters 9995 to 10000 of 10000; that is all you asked for]"
    assert "only 10,000 characters" in beyond


async def test_a_page_must_end_after_its_start(world):
    conversation = await world.conversation()
    await world.turn(conversation, LONG_ECHO)

    [result] = await world.turn(conversation, ("result_read", {"call": 1, "offset": 9, "end": 9}))

    assert result == "[error] end must be greater than offset"


@pytest.mark.parametrize(
    ("call", "told"),
    [
        (("result_read", {"call": 9}), "no result of a call 9"),
        (("result_read", {"call": 1, "offset": -1}), "offset: Input should be greater"),
        (("result_read", {"call": 1, "page": 2}), "page"),
        (("result_read", {"call": 1, "end": 0}), "end: Input should be greater"),
        (("tool_search", {}), "query"),
    ],
)
async def test_a_wrong_call_is_explained(world, call, told):
    (result,) = await world.turn(await world.conversation(**NO_TOOLS), call)

    assert result.startswith("[error]")
    assert told in result


async def test_a_builtin_tool_passes_the_gate_like_any_other(world):
    conversation = await world.conversation(approve, ask="all")

    await world.turn(conversation, ("tool_search", {"query": "invoices"}))

    assert [request.preview for request in world.approval_requests] == [None]
