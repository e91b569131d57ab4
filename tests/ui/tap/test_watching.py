import subprocess
import sys

import pytest

from tests.support.server import Http, answer, asking, delta, refusal, usage
from tests.support.waiting import until
from tests.ui.tap.driving import exchange, request, tapped


@pytest.fixture
def no_lingering(monkeypatch):
    monkeypatch.setattr("toolchat.ui.tap.roster.QUIET_SECONDS", 0)


async def test_a_call_is_drawn_as_it_streams_and_gets_the_programs_result(world, release):
    call = asking(("get_order", {"id": "A1-of-Monday"}), size=12)
    world.server.play([*call[:-2], release.wait, *call[-2:]], [*answer("Shipped."), usage(90, 9)])
    async with tapped(world) as ui:
        posting = ui.start_post(request("Where is it?"))
        await ui.see("Receiving get_order")
        release.set()
        await posting
        history = exchange("get_order", {"id": "A1-of-Monday"}, "left the depot")
        await ui.post(request("Where is it?", *history))
        await ui.see("left the depot")
        await ui.see("99 tokens")

        assert "their-model → 127.0.0.1" in ui.rows[0]
        assert "watching" in ui.rows[0]


async def test_tapping_loads_no_tool_and_asks_for_no_model(world):
    world.plugin("marker.py", f"open({str(world.folder / 'loaded')!r}, 'w').close()")
    async with tapped(world, base_url=None) as ui:
        await ui.converse("hello")
        await ui.say("/marker.anything {}")
        await ui.see("There is no command /marker.anything")
        await ui.press("ctrl+c", "f5")
        await ui.say("/model")
        await ui.see("/model does not apply to a tapped program")

    assert not (world.folder / "loaded").exists()


def test_an_ordinary_launch_imports_nothing_of_the_tap():
    source = "import sys, toolchat.cli.chat, toolchat.ui.app, toolchat.ui.startup\n"
    source += "print(list({'toolchat.tap', 'toolchat.ui.tap', 'aiohttp'} & set(sys.modules)))"
    done = subprocess.run([sys.executable, "-c", source], capture_output=True, text=True)

    assert done.stdout == "[]\n"


async def test_with_no_command_one_key_copies_the_variables(world):
    async with tapped(world) as ui:
        url = ui.app.front.tap.variables["OPENAI_BASE_URL"]
        await ui.see(f"export OPENAI_BASE_URL={url}")
        await ui.press("f9")

        assert f"export OPENAI_BASE_URL={url}\n" in ui.app.clipboard
        assert "export ANTHROPIC_BASE_URL=" in ui.app.clipboard


async def test_silence_is_told_apart_from_requests_for_other_things(world, monkeypatch):
    monkeypatch.setattr("toolchat.ui.tap.startup.OVERDUE_SECONDS", 0)
    world.server.play(Http(200, {"data": []}))
    async with tapped(world) as ui:
        await ui.see("Nothing has arrived yet.")
        await ui.see("-c openai_base_url=")
        await ui.post({"input": "tea"}, "/embeddings")
        await ui.see("1 request came, but none for a model's reply.")


async def test_the_screen_follows_the_active_conversation_but_not_in_mid_reply(
    world, release, no_lingering
):
    world.server.play([delta(content="Half of the first"), release.wait, *answer(".")])
    async with tapped(world) as ui:
        posting = ui.start_post(request("first"))
        await ui.see("Half of the first")
        await ui.converse("second")
        await ui.see("1 of 2 · 1 busy")
        release.set()
        await posting
        await ui.converse("third")
        await ui.see("Re: third")


async def test_a_chosen_conversation_stays_until_escape(world, no_lingering):
    async with tapped(world) as ui:
        await ui.converse("first")
        await ui.converse("second")
        await ui.see("Re: second")
        await ui.press("left")
        await ui.converse("third")
        await ui.see("1 of 3")
        await ui.see("Re: first")
        await ui.press("escape")
        await ui.see("Re: third")


async def test_a_conversation_is_chosen_by_a_word_in_any_letter_case(world):
    async with tapped(world) as ui:
        await ui.converse("first")
        await ui.converse("second")
        await ui.see("of 2")
        await ui.say("/conversation 2")

        await ui.say("/conversation Previous")

        await ui.see("1 of 2")
        assert "There is no conversation" not in ui.text


async def test_the_list_finds_a_conversation_by_its_title(world):
    async with tapped(world) as ui:
        for text in ("teapots", "kettles", "saucers"):
            await ui.converse(f"{'Sort this. ' * 8}Item {text}")
        await ui.see("2 …Item kettles")
        await ui.press("f3", *"kett", "enter")
        await ui.see("2 of 3")


async def test_the_inspector_shows_the_prompt_and_tools_and_keeps_up(world):
    async with tapped(world) as ui:
        await ui.converse("hello")
        await ui.see("Re: hello")
        await ui.press("ctrl+t")
        await ui.see("You work for the teapot shop.")
        await ui.see("get_order")
        world.server.play(answer("Still here."))
        said = {"role": "assistant", "content": "Re: hello"}
        await ui.post(request("hello", said, {"role": "user", "content": "And now?"}))
        await ui.see("2 requests")


async def test_the_shown_conversation_is_exported_and_named_at_the_end(world):
    async with tapped(world) as ui:
        await ui.converse("hello")
        await ui.see("Re: hello")
        await ui.say("/export out.md")
        await until((world.folder / "out.md").exists)
        session_id = ui.shown.id

    assert "Re: hello" in (world.folder / "out.md").read_text()
    assert f"toolchat --resume {session_id}" in ui.app.farewell


async def test_a_click_on_a_tab_shows_its_conversation(world, no_lingering):
    async with tapped(world) as ui:
        await ui.converse("first")
        await ui.converse("second")
        await ui.see("2 of 2")
        await ui.pilot.click(ui.screen.tabs, offset=(3, 0))
        await ui.see("Re: first")


async def test_a_failure_of_the_programs_request_is_marked_and_offers_no_retry(world):
    world.server.play(refusal(500, "Out of tea"))
    async with tapped(world) as ui:
        await ui.post(request("hello"))
        await ui.see("Out of tea")

        assert "retries" not in ui.text

        await ui.converse("second")
        await ui.see("1 ✗ hello")


async def test_the_total_cost_says_when_it_lacks_a_conversation(world):
    world.server.play([*answer("Priced."), usage(1000, 100)])
    async with tapped(world) as ui:
        await ui.post(request("first") | {"model": "gpt-4o"})
        await ui.converse("second")
        await ui.see("at least $0.0035")
