import pytest

from tests.support.pilot import driven
from tests.support.server import answer, asking, refusal
from toolchat.core import events as ev

ECHO = ("lab.echo", {"text": "ab", "times": 3})


async def test_retry_takes_the_offered_api_and_asks_again(world):
    world.server.play(refusal(400, "it does not support tools"), answer("By markers"))
    async with driven(world) as ui:
        await ui.say("go")
        await ui.see("Ctrl+R runs /api text")
        await ui.wait_until_idle()

        await ui.press("ctrl+r")
        await ui.see("By markers")

    assert "tools" not in world.server.last


async def test_retry_asks_nothing_after_an_offer_that_is_not_an_api(world):
    async with driven(world) as ui:
        await ui.finish_turn()
        ui.conversation._emit(ev.Notice("Look.", offer="/ask all"))

        await ui.press("ctrl+r")
        await ui.see("asks for all")
        await ui.wait_until_idle()

    assert len(world.server.bodies) == 1


async def test_an_offer_ends_with_the_next_turn(world):
    async with driven(world) as ui:
        ui.conversation._emit(ev.Notice("Look.", offer="/ask all"))
        await ui.finish_turn()
        world.server.play(answer("Another try"))

        await ui.press("ctrl+r")

        await ui.see("Another try")


async def test_an_offer_is_not_taken_during_a_turn(world, release):
    async with driven(world) as ui:
        await ui.start_stalled_turn(release)
        ui.conversation._emit(ev.Notice("Look.", offer="/ask all"))

        await ui.press("ctrl+r")

        await ui.see("A turn is running.")


async def test_retry_after_an_answer_asks_again_in_a_fork(world):
    async with driven(world) as ui:
        await ui.finish_turn()
        world.server.play(answer("Another try"))

        await ui.press("ctrl+r")
        await ui.see("Another try")

        assert "Answer number" not in ui.text
        assert len(await ui.app.workspace.sessions.list_sessions()) == 2


async def test_retry_needs_a_turn(world):
    async with driven(world) as ui:
        await ui.press("ctrl+r")

        await ui.see("There is nothing to retry yet.")


async def test_a_second_opener_can_fork_the_session(world):
    holder = await world.conversation()
    await world.turn(holder, ECHO)
    async with driven(world, continue_latest=True) as ui:
        await ui.see("open in another toolchat")

        await ui.press("down", "enter")

        await ui.see(f"Forked from session {holder.status.info.id}")


async def test_a_session_that_is_open_elsewhere_can_be_read_from_the_browser(world):
    await world.turn(await world.conversation(), ECHO)
    async with driven(world) as ui:
        await ui.press("ctrl+o", "enter")
        await ui.see("open in another toolchat")

        await ui.press("enter")

        await ui.see("Inspector")


async def test_no_fork_is_stored_if_a_turn_has_begun_behind_the_offer(world, release):
    await world.turn(await world.conversation(), ECHO)
    world.server.play([release.wait])
    async with driven(world, continue_latest=True) as ui:
        await ui.see("open in another toolchat")
        ui.app.chat.turns.send("start")

        await ui.press("down", "enter")
        await ui.see("A turn is running.")

        found = await ui.app.workspace.sessions.list_sessions()
        assert [info for info in found if info.parent] == []


async def test_inspect_takes_the_start_of_an_id(world, record_session):
    info = await record_session(ECHO)
    async with driven(world) as ui:
        await ui.say(f"/inspect {info.id[:5]}")

        await ui.see(f"{info.id}   2 requests")


@pytest.mark.parametrize(
    ("name", "opening"),
    [("out.md", "# go"), ("out.html", "<!doctype html>"), ("out.json", "{")],
)
async def test_export_writes_the_format_that_the_name_ends_in(world, name, opening):
    async with driven(world) as ui:
        await ui.finish_turn(asking(ECHO))

        await ui.say(f"/export {name}")
        await ui.see("Wrote")

    written = (world.folder / name).read_text()
    assert written.lower().startswith(opening)
    assert "ababab" in written


async def test_export_does_not_overwrite_a_file(world):
    existing = world.write("out.md", "my own words")
    async with driven(world) as ui:
        await ui.finish_turn()

        await ui.say("/export out.md")
        await ui.see("already.")

    assert existing.read_text() == "my own words"


@pytest.mark.parametrize("name", ["a\0.md", "~a\0/b.md"])
async def test_export_refuses_a_name_with_a_nul(world, name):
    async with driven(world) as ui:
        await ui.finish_turn()

        await ui.say(f"/export {name}")

        await ui.see("cannot have a NUL")


async def test_clear_starts_afresh_and_says_how_to_come_back(world):
    async with driven(world) as ui:
        await ui.finish_turn(message="an old question")
        old_id = ui.session_id

        await ui.say("/clear")
        await ui.see(f"/resume {old_id} brings back")
        assert "an old question" not in ui.text

        await ui.say(f"/resume {old_id[:6].upper()}")
        await ui.see("an old question")


async def test_clear_offers_no_way_back_to_an_empty_session(world):
    async with driven(world) as ui:
        await ui.say("/clear")
        await ui.wait_until_idle()

        assert "brings back" not in ui.text


async def test_resume_with_no_id_lists_the_sessions(world, record_session):
    await record_session(("lab.count", {}))
    async with driven(world) as ui:
        await ui.say("/resume")

        await ui.see("Sessions")
