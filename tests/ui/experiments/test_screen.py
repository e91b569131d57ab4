import json

from tests.support.pilot import driven
from tests.support.server import Server, answer, asking, delta
from tests.support.waiting import until
from tests.ui.tap.driving import request, tapped

SEND = asking(("lab.send", {"to": "ada"}))


async def open_experiment(ui, runs):
    await ui.press("f2", "a")
    await ui.see("r sends 10 requests to ")
    ui.app.screen.experiment.batch_size = runs


async def test_a_better_description_is_measured_and_its_run_passes_the_gate(world):
    async with driven(world, size=(80, 24)) as ui:
        await ui.finish_turn()
        await open_experiment(ui, runs=5)
        await ui.press("v", "enter")
        await ui.paste("lab.send")
        await ui.press("enter")
        ui.write_in_editor("Greets someone.")
        await ui.press("ctrl+s")
        await ui.see("B lab.send: Greets someone.")
        assert len(world.server.bodies) == 1

        world.server.fallback = lambda body: SEND if "Greets" in str(body) else answer("Hello.")
        await ui.press("r")
        await ui.see("r sends 10 requests")
        await ui.see("Press h to say what a hit is")
        await ui.press("h", "enter")
        await ui.see("✓✓✓✓✓ 5/5 57–100%")
        await ui.see("B is ahead of A.")

        await ui.press("enter")
        await ui.see("Run B1")
        await ui.press("k")
        await ui.see("The new description is not kept")
        await ui.press("enter")
        await ui.wait_for_approval()
        assert ui.app.clipboard == "Greets someone."
        assert world.runs == []

        await ui.confirm()
        await ui.see("Hello.")
        assert world.runs == ["send ada"]


async def test_streams_show_as_text_and_escape_keeps_what_came(world, release):
    async with driven(world) as ui:
        await ui.finish_turn()
        await open_experiment(ui, runs=2)
        world.server.play(SEND, [delta(content="[red]half\x1b[2J"), release.wait])
        await ui.press("r")
        await ui.see("[red]half")
        await ui.see("1 of 2 runs")
        assert "\x1b" not in ui.text

        await ui.press("escape")
        await ui.see("r sends 2 requests")
        assert 'lab.send to="ada"' in ui.text

        await ui.press("escape")
        await ui.see("Inspector")
        await ui.press("a")
        await ui.see('lab.send to="ada"')


async def test_a_run_is_explained_and_saved_as_a_case(world):
    async with driven(world) as ui:
        await ui.finish_turn()
        await open_experiment(ui, runs=1)
        world.server.play(asking(("lab.send", {})))
        await ui.press("r")
        await ui.see("invalid: lab.send")

        await ui.press("enter", "w")
        await ui.see("arguments do not fit lab.send")
        await ui.press("escape", "s")
        await ui.see("lab.send")
        await ui.see("What should have happened?")
        await ui.press("down", "enter")
        await ui.press("ctrl+s")
        await until((world.folder / "cases.toml").exists)


async def test_a_model_of_another_profile_is_picked_from_its_list(world):
    world.configure(f'[profiles.near]\nbase_url = "{world.server.url}"\napi = "messages"')
    async with driven(world) as ui:
        await ui.finish_turn()
        await open_experiment(ui, runs=1)
        await ui.press("v", *["down"] * 5, "enter")
        await ui.paste("near")
        await ui.press("enter")
        await ui.see("other")
        await ui.press("down", "enter")

        await ui.see("B other at near")
        await ui.see("is set up for the messages API, and may not take this chat request")


async def test_a_tapped_request_goes_on_in_the_chat_from_the_variant(world):
    async with tapped(world) as ui:
        await ui.converse("Where is it?")
        await open_experiment(ui, runs=1)
        await ui.press("v", *"fi", "enter")
        await ui.paste("temperature=1")
        await ui.press("enter")
        await ui.see("B temperature=1")
        world.server.fallback = answer("In a run.")
        await ui.press("r")
        await ui.see("1 1  no call")

        await ui.press("k")
        await until(lambda: ui.is_in_chat)
        await ui.see("In a run.")
        await until(lambda: not ui.app.chat.turns.is_busy)
        await ui.app.chat.conversation.send("And now?")

        later = [
            {"role": "assistant", "content": "In a run."},
            {"role": "user", "content": "And now?"},
        ]
        assert world.server.last == request("Where is it?", *later) | {"temperature": 1}
        assert len(world.server.bodies) == 4


async def test_the_tap_asks_before_it_sends_a_programs_request_to_another_server(world):
    other = Server()
    world.configure(f'profile = "mine"\n[profiles.mine]\nbase_url = "{other.url}"')
    try:
        async with tapped(world, base_url=None) as ui:
            await ui.converse("Where is it?")
            await ui.press("f2", "a")
            await ui.see("Where should the requests go?")
            await ui.press("enter")
            await ui.see(f"requests to {world.server.address.removeprefix('http://')}")
            ui.app.screen.experiment.batch_size = 1
            world.server.fallback = answer("In a run.")
            await ui.press("r")
            await ui.see("1  no call")
    finally:
        other.close()

    assert other.bodies == []
    assert json.loads(world.server.bodies[-1]) == request("Where is it?")


async def test_backspace_spares_the_variant_that_x_deletes(world):
    async with driven(world) as ui:
        await ui.finish_turn()
        await open_experiment(ui, runs=1)
        await ui.press("v", *"fi", "enter")
        await ui.paste("temperature=1")
        await ui.press("enter")
        await ui.see("r sends 2 requests")

        await ui.press("backspace")
        assert len(ui.app.screen.experiment.variants) == 2

        await ui.press("x")
        await ui.see("r sends 1 request")
