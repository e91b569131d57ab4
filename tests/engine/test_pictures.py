"""Pictures that the user attaches with `@`."""

from base64 import b64encode
from dataclasses import replace

import pytest

from tests.engine.support import NO_TOOLS, notices, say, stored_events
from tests.support.server import answer, items, message_item, refusal
from toolchat.core import events as ev
from toolchat.core.errors import ToolchatError
from toolchat.engine.attachments import MAX_PICTURE_BYTES

PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
URL = f"data:image/png;base64,{b64encode(PNG).decode()}"
HEADING = "The user attached shot.png:"
CHAT_PARTS = [{"type": "text", "text": HEADING}, {"type": "image_url", "image_url": {"url": URL}}]


@pytest.fixture
async def workspace(world):
    return await world.open(**NO_TOOLS)


async def attach(world, conversation, *replies, content=PNG):
    world.write("shot.png", content)
    world.server.play(*replies or [answer("ok")])
    attachments = await world.workspace.read_attachments("See @shot.png")
    return await conversation.send("See @shot.png", attachments)


@pytest.mark.parametrize(
    ("name", "content", "media_type"),
    [
        ("Screen Shot.PNG", PNG, "image/png"),
        ("misnamed.png", b"\xff\xd8\xff\xe0\0\x10JFIF", "image/jpeg"),
        ("no-suffix", b"GIF89a\x01\0\x01\0", "image/gif"),
        ("a.webp", b"RIFF\n\0\0\0WEBPVP8L", "image/webp"),
    ],
)
async def test_a_picture_is_told_by_its_content(world, workspace, name, content, media_type):
    world.write(name, content)

    [note] = await workspace.read_attachments(f'@"{name}"')

    assert note.media == [ev.Media(media_type, b64encode(content).decode(), name)]


@pytest.mark.parametrize(("name", "text"), [("a.svg", "<svg/>"), ("a.gif", "GIF89a is a format")])
async def test_text_with_a_pictures_name_is_attached_as_text(world, workspace, name, text):
    world.write(name, text)

    notes = await workspace.read_attachments(f"@{name}")

    assert notes == [ev.NoteAdded(f"The user attached {name}:\n{text}", attachment=name)]


@pytest.mark.parametrize(
    ("name", "content", "told"),
    [
        pytest.param("a.png", PNG + bytes(MAX_PICTURE_BYTES), "limit of 5 MB", id="too large"),
        pytest.param("a.bmp", b"BM\0\0", "nor a PNG, JPEG, GIF or WebP", id="another kind"),
        pytest.param(".ssh/a.png", PNG, "secret file", id="secret"),
        pytest.param("../a.png", PNG, "outside the workspace", id="outside"),
        pytest.param("private/a.png", PNG, "A rule denies", id="denied"),
    ],
)
async def test_a_picture_that_may_not_be_sent_is_refused(world, name, content, told):
    world.write(name, content)
    workspace = await world.open(deny=("fs.read(private/**)",), **NO_TOOLS)

    with pytest.raises(ToolchatError, match=told):
        await workspace.read_attachments(f"@{name}")


async def test_chat_gets_a_picture_before_its_message(world):
    await attach(world, await world.conversation(**NO_TOOLS))

    assert world.server.last["messages"][1:] == [
        {"role": "user", "content": CHAT_PARTS},
        {"role": "user", "content": "See @shot.png"},
    ]


async def test_markers_get_a_picture_and_its_message_as_one(world):
    await attach(world, await world.conversation(api="text", **NO_TOOLS))

    parts = [*CHAT_PARTS, {"type": "text", "text": "See @shot.png"}]
    assert world.server.last["messages"][1:] == [{"role": "user", "content": parts}]


async def test_responses_gets_a_picture_as_an_input_image(world):
    conversation = await world.conversation(api="responses", **NO_TOOLS)

    await attach(world, conversation, items(message_item("ok")))

    assert world.server.last["input"][0]["content"] == [
        {"type": "input_text", "text": HEADING},
        {"type": "input_image", "image_url": URL, "detail": "auto"},
    ]


async def test_a_picture_is_sent_again_after_a_resume(world):
    conversation = await world.conversation(**NO_TOOLS)
    await attach(world, conversation)
    info = conversation.status.info
    await world.close()
    (world.folder / "shot.png").unlink()

    conversation = await world.conversation(**NO_TOOLS)
    await conversation.open_session(info)
    await say(world, conversation)

    assert world.server.last["messages"][1]["content"] == CHAT_PARTS


async def test_a_picture_is_sent_again_in_a_fork(world):
    conversation = await world.conversation(**NO_TOOLS)
    await attach(world, conversation, answer("one"), answer("two"))

    await conversation.retry()

    assert conversation.status.info.parent
    assert world.server.last["messages"][1]["content"] == CHAT_PARTS


async def test_a_picture_survives_an_export_and_an_import(world):
    conversation = await world.conversation(**NO_TOOLS)
    await attach(world, conversation)
    exported = world.cli("sessions", "export", conversation.status.info.id, "--format", "json")
    world.cli("sessions", "import", world.write("session.json", exported.stdout))

    await conversation.open_session(await world.workspace.sessions.find_latest(world.folder))
    await say(world, conversation)

    assert world.server.last["messages"][1]["content"] == CHAT_PARTS


async def test_a_large_picture_counts_as_a_picture_and_not_as_its_bytes(world):
    conversation = await world.conversation(**NO_TOOLS)

    await attach(world, conversation, content=PNG + bytes(1_000_000))

    assert 1000 < conversation.status.context_tokens < 1500


async def test_old_pictures_leave_a_full_context_with_their_turns(world):
    world.configure("[profiles.small]\ncontext_window = 2300")
    conversation = await world.conversation(profile="small", **NO_TOOLS)

    await attach(world, conversation)
    await attach(world, conversation)

    assert world.server.bodies[-1].count(URL) == 1
    assert "left out the oldest 1 turn" in notices(world)[0]


async def test_a_profile_without_pictures_warns_and_keeps_the_picture_for_another(world):
    world.configure("[profiles.blind.models.mock]\nimages = false")
    conversation = await world.conversation(profile="blind", **NO_TOOLS)

    await attach(world, conversation)
    await conversation.model.switch(replace(conversation.model.choice, model="other"))
    await say(world, conversation)

    [warning] = notices(world)
    assert "takes no pictures" in warning
    assert "This model cannot be sent image/png" in world.server.bodies[0]
    assert [URL in body for body in world.server.bodies] == [False, True]


@pytest.mark.parametrize(
    "words", ["image input is not supported", "messages[1].content must be a string"]
)
async def test_a_server_that_takes_no_pictures_is_asked_again_without(world, words):
    conversation = await world.conversation(**NO_TOOLS)

    ended = await attach(world, conversation, refusal(400, words), answer("ok"))

    assert ended.outcome == "done"
    assert URL not in world.server.bodies[-1]
    assert "takes no pictures" in notices(world)[-1]


@pytest.mark.parametrize("refused", [refusal(400, "bad request"), refusal(413, "too large")])
async def test_a_picture_that_is_refused_for_another_reason_spoils_no_later_turn(world, refused):
    world.server.fallback = lambda body: refused if URL in str(body) else answer("ok")
    conversation = await world.conversation(**NO_TOOLS)

    first = await attach(world, conversation, refused)
    second = await conversation.send("And now?")

    assert "picture" in first.message
    assert second.outcome == "done"
    assert "The picture could not be sent" in world.server.bodies[-1]
    assert (await stored_events(world, conversation))[0].media


async def test_a_refusal_of_the_key_does_not_cost_the_picture(world):
    conversation = await world.conversation(**NO_TOOLS)

    await attach(world, conversation, refusal(401, "no"))
    await say(world, conversation)

    assert URL in world.server.bodies[-1]


@pytest.mark.parametrize(
    ("media_type", "is_sent"),
    [("image/svg+xml", False), ("image/bmp", False), ("image/jpg", True), ("image/webp", True)],
)
async def test_a_result_is_sent_as_a_picture_only_if_servers_take_it(world, media_type, is_sent):
    source = f'@tool(effect="read")\ndef draw():\n    return Image(b"dot", "{media_type}")'
    world.plugin("art.py", source)

    [result] = await world.turn(await world.conversation(**NO_TOOLS), ("art.draw", {}))

    assert ("image_url" in world.server.bodies[-1]) == is_sent
    assert ("cannot be sent" in result) != is_sent
