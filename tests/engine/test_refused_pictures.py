"""A picture that the server cannot read costs only itself."""

from base64 import b64encode

import pytest

from tests.engine.support import NO_TOOLS, notices
from tests.support.server import answer, asking, refusal

PLUGIN = r"""
from toolchat import File, Image

@tool(effect="read")
def show(content: str):
    return Image(content.encode(), "image/png")

@tool(effect="read")
def scan(content: str, times: int):
    return Image(content.encode() * times, "image/png")

@tool(effect="read")
def attach(content: str):
    return File(content.encode(), "application/pdf", "a.pdf")

@tool(effect="read")
def mislabel():
    return Image(b"\x89PNG\r\n\x1a\n", "image/jpeg")
"""


def showing(*contents):
    return asking(*[("own.show", {"content": content}) for content in contents])


def has_picture(body, content):
    return f"base64,{b64encode(content.encode()).decode()}" in body


def script(world, *replies, message="Could not process image", status=400):
    """Play the replies, but refuse any request with a picture whose bytes begin with `bad`."""
    remaining = iter(replies)

    def respond(request):
        if has_picture(world.server.bodies[-1], "bad"):
            return refusal(status, message)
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


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (413, "Request exceeds the maximum size"),
        (400, "image.source.base64: image exceeds 5 MB maximum: 7340032 bytes > 5242880 bytes"),
    ],
)
async def test_pictures_that_are_too_large_spare_a_small_one(world, conversation, status, message):
    large = [("own.scan", {"content": "bad", "times": times}) for times in (9000, 9001)]
    script(world, asking(*large, ("own.show", {"content": "good"})), message=message, status=status)

    ended = await conversation.send("go")

    assert ended.outcome == "done"
    assert has_picture(world.server.bodies[-1], "good")


async def test_a_small_picture_is_not_blamed_for_a_body_that_is_too_large(world, conversation):
    script(world, showing("bad"), message="Request exceeds the maximum size", status=413)

    await conversation.send("go")

    assert not any("The server refused a picture" in body for body in world.server.bodies)


@pytest.mark.parametrize(
    "message",
    [
        "messages.2.content.0.pdf.source.base64.data: The PDF specified was not valid.",
        "A maximum of 100 PDF pages may be provided.",
        "The file you uploaded is badly formatted or corrupted.",
    ],
)
async def test_a_refused_document_costs_only_itself(world, message):
    world.plugin("own.py", PLUGIN)
    world.configure(f'[profiles.own]\nbase_url = "{world.server.url}"\nfiles = true\n')
    conversation = await world.conversation(**NO_TOOLS, base_url=None, profile="own")
    documents = [("own.attach", {"content": content}) for content in ("bad", "good")]
    script(world, asking(*documents, ("own.show", {"content": "shot"})), message=message)

    await conversation.send("go")

    assert has_picture(world.server.bodies[-1], "good")
    assert has_picture(world.server.bodies[-1], "shot")
    assert "The server refused a document here" in world.server.bodies[-1]
