import tomllib

import pytest

from tests.sessions.scripts import query
from tests.support.environment import KEY
from tests.support.pilot import driven
from tests.support.server import answer, asking, blocks, delta, text_block, tool_use
from tests.support.waiting import until
from tests.ui.screens.stored import read_footer

ECHO = ("lab.echo", {"text": "[/odd] teapot"})
TO_REQUEST = ("f2", "up")
TO_CALL = ("f2",)


@pytest.fixture
async def launch(record_session):
    """These options open a session whose steps are a message, a request, a call and a request."""
    await record_session(ECHO)
    return {"size": (120, 44), "continue_latest": True}


@pytest.fixture
async def mended(world, record_session):
    """These options open a session with a failed call, whose tool has since been mended."""
    world.plugin("live.py", '@tool(effect="read")\ndef get(): raise KeyError("column")')
    await record_session(ECHO, ("live.get", {}))
    world.plugin("live.py", '@tool(effect="read")\ndef get(): return "mended"')
    return {"size": (120, 44), "continue_latest": True}


@pytest.mark.parametrize(
    ("keys", "pages"),
    [
        (TO_REQUEST, ["first token", '"stream": true', '"stream":true', "data: {", "--model"]),
        (TO_CALL, ["text: [/odd] teapot", '{"text": "[/odd]', "[0] name lab.echo", "│ [/odd]"]),
    ],
    ids=["request", "call"],
)
async def test_a_step_has_pages_that_go_round(world, launch, keys, pages):
    async with driven(world, **launch) as ui:
        await ui.press(*keys)

        for text in [*pages, pages[0]]:
            await ui.see(text)
            await ui.press("right")


async def test_a_request_is_copied_as_curl_without_the_key(world, launch):
    async with driven(world, **launch) as ui:
        await ui.press(*TO_REQUEST, "c")

        await until(lambda: ui.app.clipboard)
        assert world.server.bodies[0] in ui.app.clipboard
        assert KEY not in ui.app.clipboard


async def test_f_goes_to_the_failure(world, mended):
    async with driven(world, **mended) as ui:
        await ui.press("f2", "home", "f")

        await ui.see('raise KeyError("column")')


async def test_running_a_call_again_shows_what_differs(world, mended):
    async with driven(world, **mended) as ui:
        await ui.press("f2", "r")

        await ui.see("+ mended")


async def test_running_a_stubbed_call_again_says_that_nothing_ran(world):
    stubs = world.write("stubs.toml", '[[stub]]\ntool = "lab.send"\nresult = "sent"')
    async with driven(world, stubs=stubs) as ui:
        await ui.finish_turn(asking(("lab.send", {"to": "ada"})))

        await ui.press("f2", "r")

        await ui.see("Nothing ran: result made up by a stub")


async def test_running_a_change_again_asks_although_a_rule_allows_it(world):
    async with driven(world, allow=("lab.send",)) as ui:
        await ui.finish_turn(asking(("lab.send", {"to": "ada"})))

        await ui.press("f2", "r")

        await ui.see("Approve lab.send?")
        assert len(world.runs) == 1


async def test_a_case_expects_the_selected_call(world, mended):
    async with driven(world, **mended) as ui:
        await ui.press("f2", "up", "s")
        await ui.see("What should have happened?")
        await ui.press("enter")
        await ui.see("Save as a case")
        await ui.press("ctrl+s")
        await ui.see("Saved.")

        # The toast fades, but the command stays in the chat.
        ui.app.clear_notifications()
        await ui.press("escape")
        await until(lambda: ui.app.screen is ui.screen)
        await ui.see("Run it with")

    [case] = tomllib.loads((world.folder / "cases.toml").read_text())["case"]
    assert case["tool"] == "lab.echo"


async def test_a_fork_can_have_another_result(world, mended):
    world.server.play(answer("After the edit"))
    async with driven(world, **mended) as ui:
        await ui.press("f2", "k")

        ui.write_in_editor("invented")
        await ui.press("ctrl+s")
        await ui.see("After the edit")

    assert world.server.results == ["[/odd] teapot", "invented"]


async def test_a_fork_can_have_another_message(world, launch):
    world.server.play(answer("Reworded"))
    async with driven(world, **launch) as ui:
        await ui.press("f2", "home", "k", "end", "!", "ctrl+s")
        await ui.see("Reworded")

    assert world.server.last["messages"][1:] == [{"role": "user", "content": "go!"}]


async def test_a_key_in_an_edited_result_is_masked(world, mended):
    async with driven(world, **mended) as ui:
        await ui.press("f2", "k")

        ui.write_in_editor(f"invented {KEY}")
        world.server.play(answer("After the edit"))
        await ui.press("ctrl+s")
        await ui.see("After the edit")

        await ui.see("invented [masked key]")


@pytest.mark.parametrize("key", ["r", "k", "m"])
async def test_running_again_and_forking_wait_for_a_turn_to_end(world, launch, release, key):
    async with driven(world, **launch | {"size": (190, 44)}) as ui:
        await ui.start_stalled_turn(release)
        await ui.press(*TO_CALL)
        before = ui.text

        await ui.press(key)
        assert ui.text == before
        assert f"  {key} " not in read_footer(ui)

        release.set()
        await until(lambda: f"  {key} " in read_footer(ui))


async def test_leaving_while_a_fork_is_stored_stays_in_the_session(world, launch, hold_back):
    async with driven(world, **launch) as ui:
        session_id = ui.session_id
        await ui.press(*TO_REQUEST)
        may_fork = hold_back(ui.app.workspace.sessions, "fork_at")

        await ui.pilot.press("k", "escape")
        await until(lambda: ui.app.screen is ui.screen)
        may_fork.set()
        await ui.wait_until_idle()

        assert ui.session_id == session_id


async def test_a_fork_can_have_another_model(world, launch):
    world.server.play(answer("Other model"))
    async with driven(world, **launch) as ui:
        await ui.press(*TO_REQUEST, "m")
        await ui.see("╭─ Model")
        await ui.see("mock  ")

        await ui.press(*"other", "enter")
        await ui.see("Other model")

    assert world.server.last["model"] == "other"
    assert world.server.last["messages"][1:] == [{"role": "user", "content": "go"}]


async def test_a_fork_from_under_the_session_browser_goes_back_to_the_chat(world, launch):
    world.server.play(answer("Asked again"))
    async with driven(world) as ui:
        await ui.press("ctrl+o", *TO_REQUEST, "k")

        await ui.see("Asked again")
        assert ui.app.screen is ui.screen


async def test_a_key_pressed_twice_on_a_slow_store_makes_one_fork(world, launch, hold_back):
    world.server.play(answer("Asked again"))
    async with driven(world, **launch) as ui:
        await ui.press(*TO_REQUEST)
        may_fork = hold_back(ui.app.workspace.sessions, "fork_at")

        await ui.pilot.press("k", "k")
        may_fork.set()
        await ui.see("Asked again")

        assert len(await ui.app.workspace.sessions.list_sessions()) == 2


async def test_a_turn_that_began_on_a_closed_screen_can_be_approved(world, launch):
    world.server.play(asking(("lab.send", {"to": "ada"})), answer("Finished"))
    async with driven(world, **launch) as ui:
        await ui.press(*TO_REQUEST, "k")
        await ui.wait_for_approval()

        await ui.confirm()

        await ui.see("Finished")


async def test_the_timeline_follows_a_running_turn(world, release):
    world.server.play([delta(content="Half"), release.wait, *answer(" and the rest")])
    async with driven(world) as ui:
        await ui.say("go")
        await ui.see("Half")
        await ui.press("f2")
        await ui.see("request 1 …")

        release.set()

        await ui.see("request 1 Half and the rest")


async def test_a_damaged_request_is_named_on_its_pages(world, record_session):
    info = await record_session(("lab.echo", {"text": "a"}))
    async with driven(world) as chat:
        query(chat.app.workspace.sessions, "UPDATE events SET data = '{' WHERE id = 3")
        await chat.say(f"/inspect {info.id}")
        await chat.see("could not be read")

        await chat.press("home", "down", "down", "right")

        await chat.see("Request 1 cannot be rebuilt")


async def test_a_sent_number_is_shown_with_its_digits(world):
    world.server.play(
        blocks(tool_use("lab.echo", '{"text": 0.10000000000000000001}')), blocks(text_block("ok"))
    )
    async with driven(world, (120, 80), api="messages", tools=(), no_builtin=True) as ui:
        await ui.say("go")
        await ui.wait_until_idle()

        await ui.press("f2", "end", "right")

        await ui.see('"text": 0.10000000000000000001')


async def test_the_footer_names_escape_at_80_columns(world, launch):
    async with driven(world, **launch | {"size": (80, 24)}) as ui:
        await ui.press(*TO_CALL)
        await ui.see("Inspector")

        await until(lambda: "esc back" in ui.rows[-1])
