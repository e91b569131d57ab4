import pytest

from tests.support.server import answer, asking
from toolchat.core.errors import ToolchatError
from toolchat.devtools.cases import Case
from toolchat.devtools.checks import Miss, check_case

ECHO_ONCE = Case("Say a", "lab.echo", {"text": "a", "times": 1})
SEARCH = asking(("tool_search", {"query": "invoice"}))


async def check(world, case, *replies):
    conversation = await world.conversation(allow=("lab.*",))
    world.server.play(*replies)
    return await check_case(case, conversation, world.workspace.tools)


@pytest.mark.parametrize(
    ("case", "reply"),
    [
        pytest.param(Case("Hi"), answer("Hello"), id="no call"),
        pytest.param(ECHO_ONCE, asking(("lab.echo", {"text": "a"})), id="a default"),
        pytest.param(
            Case("Mail Ada", "lab.send", {"to": "ada"}),
            asking(("lab.send", {"to": "ada", "body": "Hello"})),
            id="more arguments",
        ),
        pytest.param(
            ECHO_ONCE,
            asking(("lab.count", {}), ("lab.echo", "{"), ("lab.echo", {"text": "a"})),
            id="among other calls",
        ),
    ],
)
async def test_what_the_case_expects_is_a_hit(world, case, reply):
    assert await check(world, case, reply) is None


@pytest.mark.parametrize(
    ("case", "reply", "instead"),
    [
        (Case("Hi"), asking(("lab.nope", {})), "lab.nope"),
        (ECHO_ONCE, answer("a"), "no call"),
        (ECHO_ONCE, asking(("lab.count", {}), ("lab.picture", {})), "lab.count"),
        (ECHO_ONCE, asking(("lab.echo", {"text": "a", "times": 2})), "other arguments"),
        (ECHO_ONCE, asking(("lab.echo", {"times": 1})), "invalid arguments"),
        (ECHO_ONCE, asking(("lab.echo", '{"text": ')), "invalid arguments"),
    ],
)
async def test_a_miss_says_what_came_instead(world, case, reply, instead):
    assert await check(world, case, reply) == Miss(instead)


async def test_the_model_may_search_first(world):
    case = Case("Fetch invoice 7", "lab.invoice", {"number": 7})

    assert await check(world, case, SEARCH, asking(("lab.invoice", {"number": 7}))) is None


async def test_a_model_that_only_searches_misses(world):
    assert await check(world, ECHO_ONCE, SEARCH, SEARCH, SEARCH) == Miss("tool_search")


async def test_no_tool_runs_and_no_session_is_stored(world):
    await check(world, ECHO_ONCE, asking(("lab.echo", {"text": "a"})))

    assert world.runs == []
    assert await world.workspace.sessions.list_sessions() == []


async def test_a_broken_reply_is_an_error_and_not_a_miss(world):
    with pytest.raises(ToolchatError, match="overloaded"):
        await check(world, ECHO_ONCE, [{"error": {"message": "overloaded"}}])
