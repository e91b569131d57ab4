"""The mask that stands for a key must not be written in its place."""

import pytest

from tests.support.environment import KEY
from tests.support.server import answer, asking
from tests.support.world import approve, deny
from toolchat.core.errors import CallError

MASKED = "key = [masked key]\nsize = 2\n"
READ = ("fs.read", {"path": "app.ini"})


@pytest.fixture
def settings_file(world):
    return world.write("app.ini", f"key = {KEY}\nsize = 1\n")


async def play(world, *calls, approver=None):
    rules = {"allow": ("fs.*", "shell.run")}
    return await world.turn(await world.conversation(approver, shipped=True, **rules), *calls)


@pytest.mark.parametrize(
    "change",
    [
        ("fs.write", {"path": "app.ini", "content": MASKED}),
        ("fs.edit", {"path": "app.ini", "old": "key = [masked key]", "new": ""}),
    ],
)
async def test_a_file_that_is_written_back_keeps_its_key(world, settings_file, change):
    results = await play(world, READ, change)

    assert "app.ini holds a key" in results[1]
    assert KEY in settings_file.read_text()


async def test_the_rest_of_such_a_file_can_be_edited(world, settings_file):
    await play(world, READ, ("fs.edit", {"path": "app.ini", "old": "size = 1", "new": "size = 2"}))

    assert settings_file.read_text() == f"key = {KEY}\nsize = 2\n"


@pytest.mark.parametrize(
    "change",
    [
        ("fs.write", {"path": "copy.ini", "content": MASKED}),
        ("shell.run", {"command": f"echo '{MASKED}' > app.ini"}),
    ],
)
async def test_the_mask_goes_anywhere_else_only_with_a_yes(world, settings_file, change):
    await play(world, READ, change, approver=deny)

    assert "[masked key]" in world.approval_requests[0].verdict.reason


async def test_a_key_in_the_users_message_is_not_written_as_the_mask_unasked(world):
    conversation = await world.conversation(shipped=True, allow=("fs.*",))
    world.server.play(asking(("fs.write", {"path": "a", "content": MASKED})), answer("ok"))

    await conversation.send(f"Save {KEY}")

    assert not (world.folder / "a").exists()


async def test_a_typed_key_is_not_written_as_the_mask(world):
    conversation = await world.conversation(approve, shipped=True)

    ended = await conversation.call("fs.write", f'{{"path": "a", "content": "{KEY}"}}')

    assert "a key was replaced by [masked key]" in ended.shown


async def test_an_edit_in_the_dialog_cannot_lose_the_key_either(world, settings_file):
    conversation = await world.conversation(deny, shipped=True)
    await world.turn(conversation, ("fs.write", {"path": "a", "content": "a"}))

    with pytest.raises(CallError, match="holds a key"):
        await world.approval_requests[0].revise('{"path": "app.ini", "content": "[masked key]"}')


async def test_the_words_are_ordinary_where_no_key_was_masked(world):
    assert await play(world, ("fs.write", {"path": "a", "content": MASKED})) == ["Created a."]


async def test_a_file_that_has_the_words_itself_can_be_written_back(world):
    world.write("app.ini", "key = [masked key]")

    results = await play(world, READ, ("fs.write", {"path": "app.ini", "content": MASKED}))

    assert results[1] == "Replaced app.ini."


async def test_a_read_may_look_for_the_words(world, settings_file):
    [result] = await play(world, ("fs.search", {"pattern": "[masked key]", "path": "app.ini"}))

    assert result.startswith("app.ini:1:")
