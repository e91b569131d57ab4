"""The browser, the inspector, replay, the tools screen and trust."""

import asyncio
import tomllib

from tests.support.pilot import driven
from tests.support.server import answer, asking
from tests.support.world import until

ECHO = ("lab.echo", {"text": "[/odd] teapot"})


async def past_session(world, *calls):
    chat = world.chat()
    await world.turn(chat, *calls)
    info = chat.session.info
    chat.open(None)
    return info


async def test_search_rename_resume_and_delete(world):
    wanted, _ = await past_session(world, ECHO), await past_session(world, ("lab.count", {}))
    async with driven(world) as ui:
        await ui.press("ctrl+o")
        await ui.see("2 sessions")
        await ui.press(*"teapot", "f4", *"[b]new", "enter")
        await ui.see("[b]new")
        await ui.press("enter")
        await ui.see("→ [/odd] teapot")
        assert ui.app.chat.session.info.id == wanted.id
        await ui.press("ctrl+o", "f8")
        await asyncio.sleep(0.4)
        await ui.press("ctrl+y")
        await ui.see("1 session ")


async def test_a_second_opener_is_offered_a_fork(world):
    await world.turn(holder := world.chat(), ECHO)
    async with driven(world, continue_latest=True) as ui:
        await ui.see("open in another toolchat")
        await ui.press("down", "enter")
        await ui.see(f"Forked from session {holder.session.info.id}")


async def test_inspect_copy_save_rerun_and_fork(world):
    world.plugin("live.py", '@tool(effect="read")\ndef get(): raise KeyError("column")')
    await past_session(world, ECHO, ("live.get", {}))
    world.plugin("live.py", '@tool(effect="read")\ndef get(): return "mended"')
    async with driven(world, (120, 44), continue_latest=True) as ui:
        await ui.press("f2", "down", "c")
        await ui.see("first token")
        assert world.server.bodies[0] in ui.app.clipboard and "canary" not in ui.app.clipboard
        for text in ('"stream": true', '"stream":true', "data: {"):
            await ui.press("right")
            await ui.see(text)
        await ui.press("right", "f")
        await ui.see('raise KeyError("column")')
        await ui.press("s", "enter", "r")
        await ui.see("+mended")
        assert tomllib.loads((world.workspace / "cases.toml").read_text())["case"][0]["tool"] == "lab.echo"
        world.server.play(answer("After the edit"))
        await ui.press("escape", "k")
        ui.app.screen.query_one("TextBox").replace_all("invented")
        await ui.press("ctrl+s")
        await ui.see("After the edit")
        assert world.server.results == ["[/odd] teapot", "invented"]


async def test_fork_with_an_edited_message_or_another_model(world):
    await past_session(world, ECHO)
    world.server.play(answer("Reworded"), answer("Other model"))
    async with driven(world, continue_latest=True) as ui:
        await ui.press("f2", "k", "end", "!", "ctrl+s")
        await ui.see("Reworded")
        await ui.idle()
        await ui.press("f2", "end", "m")
        await ui.see("other")
        await ui.press("down", "enter")
        await ui.see("Other model")
    assert (world.server.last["model"], world.server.last["messages"][1:]) == (
        "other",
        [{"role": "user", "content": "go!"}],
    )


async def test_replay_sends_and_runs_nothing(world):
    await past_session(world, ECHO)
    async with driven(world) as ui:
        await ui.press("ctrl+o", "f5")
        await ui.see("ended")
        await ui.see("→ [/odd] teapot")
    assert (len(world.server.bodies), len(world.runs)) == (2, 1)


async def test_tools_can_be_switched_forced_and_called_from_a_form(world):
    world.plugin("zbad.py", "1 / 0")
    world.server.play(answer("One"), answer("Two"))
    async with driven(world) as ui:
        await ui.press("ctrl+t", "end")
        await ui.see("line 2: ZeroDivisionError")
        await ui.press("home", "down", "down", "space", "up", "f")
        await ui.see('"name": "lab__echo"')
        await ui.press("enter", *"ab", "tab", "x", "ctrl+s")
        await ui.see("times: write this value as JSON")
        await ui.press("backspace", "2", "ctrl+s")
        await ui.see("→ abab")
        for text in ("One", "Two"):
            await ui.say("go")
            await ui.see(text)
        assert "lab__send" not in world.server.offered()
        assert ['"tool_choice"' in body for body in world.server.bodies] == [True, False]


async def test_trust_is_one_key_beside_the_diff(world):
    world.write(".toolchat/tools/team.py", "open('loaded', 'w')")
    async with driven(world) as ui:
        await ui.see("runs /trust")
        await ui.say("/trust")
        await ui.see("+open('loaded', 'w')")
        await asyncio.sleep(0.4)
        assert not (world.workspace / "loaded").exists()
        await ui.press("ctrl+y")
        await until((world.workspace / "loaded").exists)


async def test_a_broken_save_is_shown_and_the_chat_goes_on(world):
    world.server.play(asking(ECHO), answer("Finished"))
    async with driven(world, (160, 30)) as ui:
        world.plugin("late.py", "def (")
        await ui.see("late did not load")
        await ui.say("go")
        await ui.see("Finished")


async def test_a_turn_that_began_on_a_closed_screen_can_be_approved(world):
    await past_session(world, ECHO)
    world.server.play(asking(("lab.send", {"to": "ada"})), answer("Finished"))
    async with driven(world, continue_latest=True) as ui:
        await ui.press("f2", "down", "k")
        await ui.dialog()
        await ui.press("ctrl+y")
        await ui.see("Finished")
