"""Sending, queueing and stopping."""

import asyncio

import psutil
import pytest

from tests.support.pilot import driven
from tests.support.server import answer, asking, delta, fragment, refusal
from tests.support.waiting import until
from toolchat.core import events as ev

SLOW_PLUGIN = '''
    import os
    import time
    from pathlib import Path

    @tool(effect="write")
    def work() -> None:
        """Work for a long time."""
        replace_file(Path("pid"), str(os.getpid()).encode())
        time.sleep(600)
'''


async def stop(ui, key="escape"):
    await ui.press(key)
    await ui.see("Stopped.")
    await ui.wait_until_idle()


def list_messages(world):
    return [message["content"] for message in world.server.last["messages"][1:]]


async def test_keys_that_arrive_together_keep_their_order(world):
    world.server.play(answer("Finished"))
    async with driven(world) as ui:
        ui.press_at_once("a", "x", "backspace", "b", "enter", "c")
        await ui.see("Finished")

        assert ui.composer.text == "c"
    assert list_messages(world) == ["ab"]


async def test_messages_that_are_sent_during_a_turn_follow_it_in_order(world, release):
    async with driven(world) as ui:
        await ui.start_stalled_turn(release, delta("stop"))
        world.server.play(answer("Second"), answer("Third"))
        await ui.say("one")
        await ui.say("two")
        await ui.see("queued (2): one")

        release.set()
        await ui.see("Third")

    assert list_messages(world) == ["start", "Half an answer", "one", "Second", "two"]


async def test_a_queued_message_returns_to_the_draft_if_the_turn_fails(world, release):
    def refuse_later(_request):
        release.wait()
        return refusal(400, "no")

    world.server.play(refuse_later)
    async with driven(world) as ui:
        await ui.say("start")
        await ui.say("meanwhile")
        await ui.see("queued (1)")

        release.set()
        await ui.see("Ctrl+R retries")
        await ui.wait_until_idle()

        assert ui.composer.text == "meanwhile"
    assert len(world.server.bodies) == 1


async def test_a_message_whose_file_cannot_be_attached_returns_to_the_draft(world):
    world.write("picture.png", b"\x89PNG\xff\x00")
    async with driven(world) as ui:
        await ui.say("see @picture.png please")
        await ui.see("✗")

        assert ui.composer.text == "see @picture.png please"
    assert world.server.bodies == []


async def test_up_recalls_a_message_of_an_earlier_launch(world, record_session):
    await record_session(("lab.count", {}))
    async with driven(world) as ui:
        await ui.press("up")

        assert ui.composer.text == "go"


@pytest.mark.parametrize("key", ["escape", "ctrl+c"])
async def test_stopping_a_stream_keeps_the_text_so_far_for_the_next_turn(world, release, key):
    async with driven(world) as ui:
        await ui.start_stalled_turn(release, *answer(" and the rest"))

        await stop(ui, key)
        await ui.finish_turn()

    assert list_messages(world) == ["start", "Half an answer", "go"]


async def test_escape_in_a_stream_drops_a_call_whose_arguments_are_whole(world, release):
    world.server.play([fragment(0, '{"text": "early"}', "lab__echo", id="c0"), release.wait])
    async with driven(world) as ui:
        await ui.say("start")
        await ui.see("early")

        await stop(ui)
        await ui.finish_turn()

    assert world.runs == []
    assert "early" not in world.server.bodies[-1]


async def test_escape_returns_a_queued_message_to_the_draft(world, release):
    async with driven(world) as ui:
        await ui.start_stalled_turn(release)
        await ui.say("meanwhile")

        await stop(ui)

        assert ui.composer.text == "meanwhile"
    assert len(world.server.bodies) == 1


async def test_a_turn_that_is_stopped_before_its_first_step_leaves_the_chat_usable(world):
    async with driven(world) as ui:
        ui.app.chat.turns.queue_message("never sent")
        ui.app.chat.turns.stop()

        await ui.wait_until_idle()

        assert ui.composer.text == "never sent"


async def test_a_second_escape_lets_the_turn_finish_cleaning_up(world, monkeypatch):
    may_finish = asyncio.Event()
    steps = []

    async def send_until_stopped(*_):
        steps.append("started")
        try:
            await asyncio.Event().wait()
        finally:
            await may_finish.wait()
            steps.append("cleaned up")

    async with driven(world) as ui:
        monkeypatch.setattr(ui.conversation, "send", send_until_stopped)
        await ui.say("go")
        await until(lambda: steps)

        await ui.press("escape", "escape")
        await ui.pilot.pause()
        may_finish.set()
        await ui.wait_until_idle()

    assert steps == ["started", "cleaned up"]


async def test_escape_in_a_running_tool_ends_its_process(world):
    world.plugin("slow.py", SLOW_PLUGIN)
    world.server.play(asking(("slow.work", {})))
    async with driven(world, allow=("slow.work",)) as ui:
        await ui.say("start")
        await until((world.folder / "pid").exists)
        process = psutil.Process(int((world.folder / "pid").read_text()))

        await stop(ui)

        await until(lambda: not process.is_running())


async def test_escape_in_a_running_tool_gives_each_call_of_the_reply_a_result(world):
    world.server.play(asking(("lab.wait", {"name": "slow"}), ("lab.send", {"to": "ada"})))
    async with driven(world, allow=("lab.send",)) as ui:
        await ui.say("start")
        await until(lambda: world.runs)

        await stop(ui)
        await ui.finish_turn()

    assert world.runs == ["slow"]
    assert world.server.results == [
        "[error] cancelled while it was running; it may have partly taken effect",
        "[error] not run: the user stopped the turn",
    ]


async def test_quitting_in_a_turn_records_that_it_stopped_and_sends_nothing_queued(world, release):
    async with driven(world) as ui:
        await ui.start_stalled_turn(release)
        await ui.say("meanwhile")

    workspace = await world.open()
    records = await workspace.sessions.read_records(ui.session_id)
    assert records[-1].event == ev.TurnEnded("cancelled", "Stopped.")
    assert len(world.server.bodies) == 1


async def test_keys_and_the_session_list_work_while_the_store_is_locked(
    world,
    lock_store,
    monkeypatch,
):
    monkeypatch.setattr("toolchat.sessions.database.MAX_BUSY_SECONDS", 120)
    async with driven(world) as ui:
        await ui.finish_turn()
        world.server.play(answer("Saved at last"))

        with lock_store():
            await ui.say("more")
            await ui.see("Getting ready")
            await ui.press(*"typed")
            await ui.see("› typed")
            await ui.press("ctrl+o")
            await ui.see("1 session")
            # A loop that had waited for the lock would have given up on it by now.
            assert ui.conversation.status.saving_problem is None

        await ui.press("escape")
        await ui.see("Saved at last")


async def test_a_turn_names_the_plugin_that_it_waits_for(world):
    async with driven(world) as ui:
        await ui.finish_turn()
        world.plugin("orders.py", "import time\ntime.sleep(600)")
        await ui.say("more")
        await ui.see("Loading orders")


async def test_a_stopped_turn_that_waits_for_the_store_says_so(world, lock_store, monkeypatch):
    monkeypatch.setattr("toolchat.sessions.database.MAX_BUSY_SECONDS", 120)
    async with driven(world) as ui:
        await ui.finish_turn()

        with lock_store():
            await ui.say("more")
            await ui.see("Getting ready")
            await ui.press("escape")
            await ui.see("Stopped.")
            await ui.say("/new")

            await ui.see("The turn is stopping. Wait until it has been saved.")
