"""The loop of saving and trusting one's own plugin, and /reload."""

import threading

from tests.support.pilot import driven
from tests.support.server import answer
from tests.support.waiting import until
from toolchat.core.events import TurnEnded

COUNTING = """
with open("loads", "a") as file:
    file.write("x")

@tool(effect="read")
def get(): return 1
"""


def count_loads(world):
    path = world.folder / "loads"
    return len(path.read_text()) if path.exists() else 0


async def test_one_key_shows_only_the_difference_after_each_save(world):
    world.write(".toolchat/config.toml", 'tools = ["a.py", "b.py"]')
    paths = [world.write(name, "old = 0") for name in ("a.py", "b.py")]
    world.cli("trust")
    async with driven(world) as ui:
        for path in paths:
            path.write_text(f"open('{path.stem}_loaded', 'w')")
            await ui.see(f"{path.name} changed")
            await ui.press("ctrl+r")
            await ui.see(f"+open('{path.stem}_loaded'")
            assert "Trust this change?" in ui.text
            assert "config.toml" not in ui.text

            await ui.confirm()

            await until((world.folder / f"{path.stem}_loaded").exists)


async def test_a_first_review_names_the_interpreter(world):
    world.write(".toolchat/config.toml", 'python = "env/bin/python"')
    async with driven(world) as ui:
        await ui.say("/trust")

        await ui.see("Interpreter: ~/work/env/bin/python")


async def test_a_config_with_a_mistake_is_not_offered_for_trust(world):
    world.write(".toolchat/config.toml", "tools = 3")
    async with driven(world) as ui:
        await ui.say("/trust")
        await until(lambda: "it must be a path" in str(ui.app.chat_screen.hint.render()))

        assert ui.app.screen is ui.app.chat_screen


async def test_reload_starts_plugins_again_and_names_them(world):
    world.plugin("own.py", COUNTING)
    world.plugin("zbad.py", "1 / 0")
    async with driven(world) as ui:
        await until(lambda: count_loads(world) == 1)

        await ui.say("/reload")

        await ui.see("Reloaded lab, own. zbad did not load.")
    assert count_loads(world) == 2


async def test_reload_lets_a_running_turn_finish(world):
    release = threading.Event()
    events = []
    async with driven(world) as ui:
        ui.conversation.subscribe(events.append)
        await ui.start_stalled_turn(release, *answer("ok"))
        await ui.say("/reload")
        await ui.see("Reloaded lab.")

        release.set()
        await ui.wait_until_idle()

    assert [each.outcome for each in events if isinstance(each, TurnEnded)] == ["done"]


async def test_the_tools_screen_reloads_on_r(world):
    world.plugin("own.py", COUNTING)
    async with driven(world) as ui:
        await until(lambda: count_loads(world) == 1)

        await ui.press("ctrl+t", "r")

        await ui.see("reloaded")
    assert count_loads(world) == 2
