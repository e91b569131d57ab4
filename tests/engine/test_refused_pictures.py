"""A picture that the server cannot read costs only itself."""

from base64 import b64encode

import pytest

from tests.engine.support import NO_TOOLS, notices
from tests.support.server import answer, asking, refusal

PLUGIN = r"""
from toolchat import Image

@tool(effect="read")
def show(content: str):
    return Image(content.encode(), "image/png")

@tool(effect="read")
def mislabel():
    return Image(b"\x89PNG\r\n\x1a\n", "image/jpeg")
"""


def showing(*contents):
    return asking(*[("own.show", {"content": content}) for content in contents])


def has_picture(body, content):
    return f"base64,{b64encode(content.encode()).decode()}" in body


def script(world, *replies, message="Could not process image"):
    """Play the replies, but refuse any request with a picture whose bytes begin with `bad`."""
    remaining = iter(replies)

    def respond(request):
        if has_picture(world.server.bodies[-1], "bad"):
            return refusal(400, message)
        return next(remaining, answer("ok"))

    world.server.fallback = respond


@pytest.fixture
async def conversation(world):
    world.plugin("own.py", PLUGIN)
    return await world.conversation(**NO_TOOLS)


async def test_a_picture_is_sent_with_the_type_that_its_bytes_have(world, conversation):
    script(world, asking(("own.mislabel", {})))

    await conversation.send("go")

    assert "data:image/png;base64," in world.server.bodies[-1]


@pytest.mark.parametrize(
    "replies",
    [
        [showing("bad"), showing("good")],
        [showing("bad", "good")],
        [showing("good", "bad")],
        [showing("good"), showing("bad1", "bad2")],
    ],
    ids=["later", "after it", "before it", "before two"],
)
async def test_a_good_picture_is_still_sent(world, conversation, replies):
    script(world, *replies)

    ended = await conversation.send("go")

    assert ended.outcome == "done"
    assert has_picture(world.server.bodies[-1], "good")


async def test_a_refused_picture_is_told_of_and_not_sent_again(world, conversation):
    script(world, showing("bad"))
    await conversation.send("go")

    await conversation.send("more")

    assert len(world.server.bodies) == 4
    assert "The server refused a picture" in world.server.bodies[-1]
    assert notices(world) == [
        "The server refused a picture (Could not process image). "
        "Going on without 1 picture; the saved session keeps everything."
    ]


async def test_a_model_that_takes_no_pictures_is_sent_none(world, conversation):
    script(world, showing("bad"), showing("good"), message="Image input is not supported")

    await conversation.send("go")

    assert not has_picture(world.server.bodies[-1], "good")


async def test_a_refusal_that_outlasts_the_pictures_fails_the_turn(world, conversation):
    world.server.play(showing("one", "two"))
    world.server.fallback = refusal(400, "Could not process image")

    ended = await conversation.send("go")

    assert ended.outcome == "failed"
    assert len(world.server.bodies) == 5
