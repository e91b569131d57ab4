from tests.support.environment import write_file
from tests.support.server import answer, asking
from tests.support.waiting import until
from tests.ui.tap.driving import request, tapped

CANCEL = asking(("cancel_order", {"id": "A1"}))


async def test_a_held_call_asks_over_its_own_conversation(world, monkeypatch):
    monkeypatch.setattr("toolchat.ui.tap.roster.QUIET_SECONDS", 0)
    async with tapped(world, ask="all") as ui:
        await ui.converse("first")
        await ui.say("/conversation 1")
        await ui.see("Re: first")
        world.server.play(CANCEL)
        posting = ui.start_post(request("Cancel my order"))
        await ui.wait_for_approval()
        await ui.see("› Cancel my order")
        await ui.see("2 ? Cancel my order")
        assert not posting.done()
        await ui.confirm()

        assert "cancel_order" in await posting
        await ui.see("Re: first")


async def test_the_dialog_closes_when_the_program_gives_up(world):
    world.server.play(CANCEL)
    async with tapped(world, ask="all") as ui:
        posting = ui.start_post(request("Cancel my order"))
        await ui.wait_for_approval()
        posting.cancel()
        await ui.see("The program gave up waiting, so call 1 to cancel_order was not passed on.")

        assert ui.screen.is_active
        assert ui.screen.hint.text is None  # There it would seem to be about the next call.


async def test_a_held_call_interrupts_the_chat_and_gives_back_what_was_typed(world):
    async with tapped(world, ask="all") as ui:
        await ui.converse("hello")
        await ui.see("Re: hello")
        world.server.play(answer("Asked again."), CANCEL)
        await ui.press("ctrl+r")
        await ui.see("Asked again.")
        await ui.press(*"te")
        posting = ui.start_post(request("Cancel my order"))
        await ui.wait_for_approval()
        await ui.see("› Cancel my order")
        await ui.press(*"a")
        await ui.confirm()
        await until(lambda: ui.is_in_chat)

        assert "cancel_order" in await posting
        assert ui.app.chat_screen.composer.text == "tea"


async def test_a_tall_dialog_and_much_output_leave_the_conversation_in_sight(world):
    world.server.play(asking(("cancel_order", {"id": "a line\n" * 50}), size=400))
    async with tapped(world, ("seq", "100"), size=(80, 24), ask="all") as ui:
        await ui.see("exit 0")
        posting = ui.start_post(request("Cancel my order"))
        await ui.wait_for_approval()
        await ui.see("cancel_order a line")
        await ui.confirm()
        await posting


async def test_a_held_call_is_announced_while_the_chat_has_a_question(world):
    async with tapped(world, ask="all") as ui:
        await ui.converse("hello")
        await ui.see("Re: hello")
        world.server.play(asking(("get_order", {"id": "A1"})), CANCEL)
        await ui.press("ctrl+r")
        await ui.see("Approve get_order?")
        posting = ui.start_post(request("Cancel my order"))
        await ui.see("The program's cancel_order waits")
        await ui.press("ctrl+c")
        await ui.see("Approve cancel_order?")
        await ui.confirm()

        assert "cancel_order" in await posting


async def test_a_call_is_shown_and_asked_about_though_the_store_cannot_be_opened(world):
    write_file(world.folders.data / "sessions.sqlite3", "This is no database, and is long enough.")
    world.server.play(CANCEL)
    async with tapped(world, ask="all") as ui:
        posting = ui.start_post(request("Cancel my order"))
        await ui.wait_for_approval()
        await ui.see("› Cancel my order")
        await ui.confirm()

        assert "cancel_order" in await posting
