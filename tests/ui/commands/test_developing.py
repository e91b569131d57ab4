"""Working on an MCP server in the chat: its traffic, its log, and starting it again."""

from tests.support.desk import ONLY_DESK, PING, TALKING, configure_desk, count_starts, save_desk
from tests.support.pilot import driven
from tests.support.server import asking
from tests.support.waiting import until
from toolchat.ui.render.traffic import line_blocks
from toolchat.ui.screens import server_log


def install_desk(world, changes=""):
    save_desk(world, changes)
    configure_desk(world)


async def test_a_calls_log_is_on_its_card_while_it_runs(world):
    install_desk(world, f"{TALKING}        sys.stdin.read()")
    world.server.play(asking(PING))
    async with driven(world, **ONLY_DESK) as ui:
        await ui.say("go")

        await ui.see("opening the ledger")
        await ui.see("info: 3 rows read")
        await ui.see("→ tools/call")


async def test_the_inspector_has_the_model_the_gate_and_the_server_in_one_order(world):
    install_desk(world, TALKING)
    async with driven(world, size=(120, 50), **ONLY_DESK) as ui:
        await ui.finish_turn(asking(PING))
        await ui.say("/inspect")
        await ui.see("Stderr and log")

        await ui.press("right")

        await ui.see("request 1 is sent")
        expected = ["calls desk.ping", "approved by", "→ tools/call", "3 rows read", "← result"]
        places = [ui.text.index(text) for text in [*expected, "the model is given 3 characters"]]
        assert places == sorted(places)
        assert '← result  {"content"' in ui.text


async def test_the_log_indents_a_frame_only_once(world, monkeypatch):
    made = []
    monkeypatch.setattr(
        server_log, "line_blocks", lambda line, time: made.append(line) or line_blocks(line, time)
    )
    install_desk(world, TALKING)
    async with driven(world, **ONLY_DESK) as ui:
        await ui.say("/log")
        await ui.see("→ initialize")
        await ui.press("right")

        await ui.conversation.call("desk.ping", "{}")

        await ui.see('"text": "old"')
    assert len(made) == len(set(made))


async def test_the_log_has_the_start_and_follows_a_restart(world):
    install_desk(world, "print('first start', file=sys.stderr)")
    async with driven(world, **ONLY_DESK) as ui:
        await ui.say("/log")
        await ui.see("first start")
        await ui.see("→ initialize")

        save_desk(world, "sys.exit('DESK_URL is not set')")

        await ui.see("desk · failed")
        await ui.see("stderr  DESK_URL is not set")


async def test_a_failed_start_is_quoted_in_the_chat(world):
    install_desk(world, "sys.exit('No such ledger.\\nSee --help.')")
    async with driven(world, **ONLY_DESK) as ui:
        await ui.see("│ No such ledger.")


async def test_reload_with_a_name_starts_only_that(world):
    install_desk(world)
    loads = world.folder / "loads.log"
    world.plugin("own.py", f"open({str(loads)!r}, 'a').write('x')\n@tool\ndef job(): ...")
    async with driven(world, **ONLY_DESK) as ui:
        await until(loads.exists)

        await ui.say("/reload DESK")

        await ui.see("Reloaded desk.")
    assert count_starts(world) == 2
    assert loads.read_text() == "x"
