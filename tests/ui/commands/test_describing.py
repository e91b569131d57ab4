"""A request of the user's own is sent at the start, changed, and sent again."""

from tests.engine.own_requests.support import MESSAGES, REQUEST, launch_options, request_with, user
from tests.support.pilot import driven
from tests.support.server import answer


async def test_a_description_is_edited_and_the_request_is_asked_again(world):
    world.server.play(answer("First try."), answer("Second try."))
    async with driven(world, **launch_options(world)) as ui:
        await ui.see("It is lost.")
        await ui.see("First try.")
        await ui.wait_until_idle()
        assert world.server.last == REQUEST

        await ui.say("/describe shop__refund")
        await ui.see("Description of shop__refund")
        ui.write_in_editor("Only after a [complaint].")
        await ui.press("ctrl+s")
        await ui.see("has the new description")
        await ui.press("ctrl+r")
        await ui.see("Second try.")

    assert world.server.last["messages"] == MESSAGES
    assert world.server.last["tools"][1]["function"]["description"] == "Only after a [complaint]."


async def test_a_request_that_ends_with_an_answer_waits_and_keeps_its_api(world):
    async with driven(world, **launch_options(world, request_with(MESSAGES[:5]))) as ui:
        await ui.say("/set seed=5")
        await ui.see("Requests now have seed = 5")
        await ui.say("/api messages")
        await ui.see("does not translate")
        await ui.press("ctrl+c")
        assert world.server.bodies == []

        await ui.finish_turn(message="Thanks")

    assert world.server.last == request_with([*MESSAGES[:5], user("Thanks")]) | {"seed": 5}
