"""Editing an earlier message, and sending it again."""

import pytest

from tests.support.pilot import driven
from tests.support.server import answer


def list_messages(world):
    return [message["content"] for message in world.server.last["messages"][1:]]


async def send_two(ui):
    await ui.finish_turn(message="first")
    await ui.finish_turn(message="second")


async def resend(ui, world):
    world.server.play(answer("Answered again"))
    await ui.press("enter")
    await ui.see("Answered again")
    await ui.wait_until_idle()


@pytest.mark.parametrize("key", ["alt+up", "ctrl+up"])
async def test_an_edited_message_is_sent_in_a_fork_that_ends_before_it(world, key):
    async with driven(world) as ui:
        await send_two(ui)
        original = ui.session_id

        await ui.press(key, "!")
        await ui.see("Editing message 2 of 2")
        await resend(ui, world)

        assert ui.conversation.status.info.parent == original
        assert f"/resume {original}" in ui.text
        assert "not rolled back" in ui.text
        assert "Editing" not in ui.text
    assert list_messages(world) == ["first", "Answer number 0.", "second!"]


@pytest.mark.parametrize(
    ("keys", "text"),
    [
        (["alt+up", "alt+up"], "first"),
        (["alt+up", "alt+up", "alt+up"], "first"),
        (["alt+up", "alt+up", "alt+down"], "second"),
        (["alt+up", "alt+down"], "d"),
        (["alt+up", "up"], "second"),
        (["alt+up", "!", "escape"], "d"),
        (["alt+up", "!", "ctrl+c"], "d"),
        (["alt+up", "!", "escape", "up"], "second!"),
    ],
)
async def test_keys_move_between_the_messages_and_the_draft(world, keys, text):
    async with driven(world) as ui:
        await send_two(ui)

        await ui.press("d", *keys)

        assert ui.composer.text == text


async def test_the_draft_comes_back_after_an_edited_message_is_sent(world):
    async with driven(world) as ui:
        await ui.finish_turn()

        await ui.press("d", "alt+up")
        await resend(ui, world)

        assert ui.composer.text == "d"


async def test_a_message_right_behind_an_edited_one_follows_it_into_the_fork(world):
    async with driven(world) as ui:
        await ui.finish_turn()
        world.server.play(answer("One"), answer("Two"))

        ui.press_at_once("alt+up", "!", "enter", "b", "enter")
        await ui.see("Two")

    assert list_messages(world) == ["go!", "One", "b"]


async def test_an_edited_message_has_its_file_read_anew_and_only_once(world):
    world.write("plan.txt", "old words")
    async with driven(world) as ui:
        await ui.finish_turn(message="see @plan.txt")
        world.write("plan.txt", "new words")

        await ui.press("alt+up")
        await resend(ui, world)

    assert "new words" in world.server.bodies[-1]
    assert "old words" not in world.server.bodies[-1]


async def test_a_result_that_was_added_before_the_message_stays_in_the_fork(world):
    async with driven(world) as ui:
        await ui.say('/lab.echo {"text": "shared"}')
        await ui.wait_until_idle()
        await ui.say("/add")
        await ui.finish_turn()

        await ui.press("alt+up")
        await resend(ui, world)

    assert "shared" in world.server.bodies[-1]


async def test_during_a_turn_the_editing_goes_on_and_nothing_is_forked(world, release):
    async with driven(world) as ui:
        await ui.start_stalled_turn(release)

        await ui.press("alt+up", "!", "enter")

        await ui.see("A turn is running.")
        await ui.see("Editing message 1 of 1")
        assert ui.composer.text == "start!"
        assert len(await ui.app.workspace.sessions.list_sessions()) == 1


async def test_another_session_ends_the_editing(world):
    async with driven(world) as ui:
        await ui.finish_turn()
        await ui.press("alt+up")

        await ui.conversation.open_session(None)

        assert ui.composer.editing is None


@pytest.mark.parametrize(("line", "text"), [("/edit", "second"), ("/edit 1", "first")])
async def test_the_command_edits_a_message(world, line, text):
    async with driven(world) as ui:
        await send_two(ui)

        await ui.say(line)

        await ui.see("Editing message")
        assert ui.composer.text == text


@pytest.mark.parametrize("number", ["0", "2", "x"])
async def test_the_command_checks_its_number(world, number):
    async with driven(world) as ui:
        await ui.finish_turn()

        await ui.say(f"/edit {number}")

        await ui.see("Give a number from 1 to 1.")


async def test_the_command_needs_a_message(world):
    async with driven(world) as ui:
        await ui.say("/edit")

        await ui.see("There is no message to edit yet.")
