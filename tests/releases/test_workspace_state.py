"""What a user granted, trusted and changed in release 0.1.0 must still count."""

import pytest

from tests.support.server import answer
from toolchat.core.errors import ToolchatError

CHANGING_SESSION = "6b023d043c49"


@pytest.mark.parametrize(("path", "state"), [("notes/a.txt", "done"), ("a.txt", "denied")])
async def test_the_grant_covers_what_it_did(shop, path, state):
    conversation = await shop.conversation()

    ended = await conversation.call("shop.write", f'{{"path": "{path}", "text": "a"}}')

    assert ended.state == state


async def test_the_trusted_project_gives_its_plugin_its_rule_and_its_setting(shop):
    conversation = await shop.conversation()

    ended = await conversation.call("stock.reserve", '{"count": 2}')

    assert ended.result == "reserved 2 on shelf B"


async def test_the_projects_deny_rule_holds(shop):
    conversation = await shop.conversation()

    ended = await conversation.call("shop.find", '{"email": "eve@rival.example"}')

    assert ended.state == "denied"


async def test_the_trust_ends_with_a_change_and_shows_only_that(shop, world):
    config = world.folder / ".toolchat" / "config.toml"
    config.write_text(config.read_text().replace('"B"', '"C"'))
    workspace = await world.open()

    review = await workspace.project.review()

    changed = [line for line in review.diff.splitlines() if line.startswith(("-", "+"))]
    assert not await workspace.project.is_trusted()
    assert changed[2:] == ['-shelf = "B"', '+shelf = "C"']


async def test_undo_restores_a_changed_file_and_removes_a_new_one(shop, world):
    shop.copy_store()
    workspace = await world.open()

    report = await workspace.undo()

    assert report.is_complete
    assert (world.folder / "notes" / "todo.txt").read_text() == "count the till\n"
    assert not (world.folder / "notes" / "new.txt").exists()


async def test_undo_spares_a_file_that_has_changed_since(shop, world):
    shop.copy_store()
    todo = world.write("notes/todo.txt", "later work")
    workspace = await world.open()

    report = await workspace.undo()

    assert list(report.left_alone) == ["notes/todo.txt"]
    assert todo.read_text() == "later work"


async def test_a_turn_that_the_release_undid_is_not_undone_again(shop, world):
    shop.copy_store()
    workspace = await world.open()
    await workspace.undo()

    with pytest.raises(ToolchatError, match="nothing to undo"):
        await workspace.undo()


async def test_the_session_that_made_the_changes_hears_of_the_undo(shop, world):
    shop.copy_store()
    conversation = await shop.conversation()
    await world.workspace.undo()
    await conversation.open_session(await world.workspace.sessions.find(CHANGING_SESSION))
    world.server.play(answer("ok"))

    await conversation.send("go")

    assert (
        "Restored: notes/new.txt, notes/todo.txt." in world.server.last["messages"][-2]["content"]
    )
