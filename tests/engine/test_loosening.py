"""A tool that is refused for one of its constraints stays usable, and is still checked."""

import pytest
from jsonschema import Draft202012Validator

from tests.engine.support import NO_TOOLS, notices
from tests.support.server import answer, asking, refusal
from toolchat.core import events as ev
from toolchat.dialects.schemas.loosening import loosen

PLUGIN = """
from typing import Annotated
from pydantic import Field

@tool(effect="read")
def report(month: Annotated[str, Field(pattern="[0-9]{4}-[0-9]{2}")]):
    return "sent"
"""
REFUSAL = refusal(400, "Invalid schema for function 'own__report'")


@pytest.fixture
async def conversation(world):
    world.plugin("own.py", PLUGIN)
    return await world.conversation(**NO_TOOLS)


async def test_a_refused_pattern_is_sent_in_words_and_still_holds(world, conversation):
    world.server.play(REFUSAL, asking(("own.report", {"month": "May"})), answer("ok"))

    await conversation.send("go")

    month = world.server.last["tools"][0]["function"]["parameters"]["properties"]["month"]
    assert month == {"type": "string", "description": '(pattern: "[0-9]{4}-[0-9]{2}")'}
    assert "refused the definition of own.report" in notices(world)[0]
    assert world.events_of(ev.CallEnded)[0].state == "invalid"


async def test_a_tool_that_is_refused_even_so_is_left_out(world, conversation):
    world.server.play(REFUSAL, REFUSAL, answer("ok"))

    ended = await conversation.send("go")

    assert ended.outcome == "done"
    assert world.server.offered() == []


def test_a_property_that_is_named_like_a_constraint_stays():
    schema = {"properties": {"format": {"items": {"enum": ["a/b"]}}}, "required": ["format"]}

    loose = loosen(schema)

    assert loose["properties"]["format"]["items"] == {
        "type": "string",
        "description": '(enum: ["a/b"])',
    }
    assert loosen(loose) == loose


def test_branches_that_differed_only_in_a_constraint_still_take_their_values():
    schema = {"oneOf": [{"const": "low"}, {"const": "high"}]}

    assert Draft202012Validator(loosen(schema)).is_valid("low")
