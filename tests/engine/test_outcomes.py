"""A tool's few words for the user, and its live output, on their way to the events."""

import pytest

from tests.engine.support import NO_TOOLS
from tests.support.environment import KEY
from tests.support.world import approve
from toolchat.core import events as ev

PLUGIN = """
    import time

    @tool(effect="read")
    def tell(words: list[str], context: Context, then: str = "", size: int = 1):
        for each in words:
            context.outcome(each)
        if then == "refuse":
            raise ToolError("no")
        if then == "crash":
            raise ValueError
        return "x" * size

    @tool(effect="read", timeout=0.1)
    def hang():
        time.sleep(600)
"""


@pytest.fixture
def outcome_of(world):
    async def call(tool="say.tell", **arguments):
        world.plugin("say.py", PLUGIN)
        await world.turn(await world.conversation(**NO_TOOLS), (tool, arguments))
        return world.events_of(ev.CallEnded)[-1].outcome

    return call


@pytest.mark.parametrize("then", ["", "refuse", "crash"])
async def test_the_last_outcome_counts_however_the_tool_ends(outcome_of, then):
    assert await outcome_of(words=["first", "last"], then=then) == "last"


async def test_the_model_never_reads_an_outcome(world, outcome_of):
    await outcome_of(words=["5 rows"])

    assert world.server.results == ["x"]


async def test_an_outcome_is_one_short_line_with_no_control(outcome_of):
    outcome = await outcome_of(words=["a\n\x1b[2J" + "b" * 900])

    assert outcome == "a ␛[2J" + "b" * 53 + "…"


async def test_an_outcome_is_masked_before_it_is_cut(outcome_of):
    assert await outcome_of(words=["x" * 48 + KEY]) == "x" * 48 + "[masked key]"


async def test_an_outcome_says_when_the_model_got_only_a_part(outcome_of):
    assert await outcome_of(words=["900 rows"], size=9000) == "900 rows · cut"


async def test_a_tool_that_says_nothing_has_no_outcome(outcome_of):
    assert await outcome_of(words=[], size=9000) == ""


async def test_a_tool_whose_time_is_up_has_timed_out(outcome_of):
    assert await outcome_of("say.hang") == "timed out"


async def test_the_builtin_tools_have_outcomes(world):
    conversation = await world.conversation()
    await world.turn(conversation, ("lab.echo", {"text": "x", "times": 9000}))

    await world.turn(conversation, ("tool_search", {"query": "invoice"}))
    await world.turn(conversation, ("result_read", {"call": 1, "offset": 1000, "end": 1500}))

    outcomes = [ended.outcome for ended in world.events_of(ev.CallEnded)[1:]]
    assert outcomes == ["1 tool loaded", "characters 1,001–1,500 of 9,000"]


async def test_a_running_command_says_how_many_lines_are_above_its_tail(world):
    def end_at_the_last_line(event):
        if isinstance(event, ev.CallProgress) and event.text.endswith("\n5000\n"):
            world.write("seen", "")

    conversation = await world.conversation(approve, shipped=True)
    conversation.subscribe(end_at_the_last_line)
    command = "seq 5000; until [ -e seen ]; do sleep 0.01; done"

    await world.turn(conversation, ("shell.unconfined", {"command": command}))

    progress = world.events_of(ev.CallProgress)[-1]
    assert progress.lines_above + progress.text.count("\n") == 5000
    assert progress.lines_above > 4000
