"""What was left unsent, from one launch to the next."""

import stat
from pathlib import Path

import pytest

from tests.support.environment import KEY
from tests.support.pilot import Driver, driven, make_app
from tests.support.server import answer
from tests.support.waiting import until
from toolchat.engine.workspace import Workspace
from toolchat.ui.chat.drafts import DraftStore


@pytest.fixture
def store(world):
    return DraftStore(world.settings().environment, world.folder)


async def test_a_draft_with_a_paste_is_offered_whole_at_the_next_start(world):
    async with driven(world) as ui:
        await ui.press("a")
        await ui.paste("line\n" * 200)

    async with driven(world) as ui:
        await ui.see("You left this draft here.")

        assert ui.composer.whole_text == "a" + "line\n" * 200


async def test_the_queue_is_kept_before_the_draft(world, release, store):
    async with driven(world) as ui:
        await ui.start_stalled_turn(release)
        await ui.say("queued")
        await ui.press("d")

    assert store.take() == "queued\nd"


async def test_a_message_whose_files_are_being_read_is_kept(world, hold_back, store):
    hold_back(Workspace, "read_attachments")
    async with driven(world) as ui:
        await ui.say("on its way")
        await until(lambda: ui.app.chat.turns.is_busy)

    assert store.take() == "on its way"


@pytest.mark.parametrize(
    ("keys", "kept"),
    [
        ([], ""),
        (["d", "ctrl+c"], ""),
        (["d", "up"], "d"),
        (["d", "up", "!"], "d\ngo!"),
        (["d", "up", "alt+up"], "d"),
        (["d", "alt+up"], "d"),
        (["d", "alt+up", "!"], "d\ngo!"),
    ],
)
async def test_only_what_was_never_sent_is_kept(world, store, keys, kept):
    async with driven(world) as ui:
        await ui.finish_turn()
        await ui.press(*keys)

    assert store.take() == kept


async def test_a_kept_draft_stays_out_of_a_message_that_was_begun_early(world, hold_back, store):
    store.keep(["old"])
    may_open = hold_back(Workspace, "open")
    async with make_app(world).run_test() as pilot:
        ui = Driver(pilot, world)
        await ui.press(*"new")

        may_open.set()
        await ui.see("Up brings back the draft")
        assert ui.composer.text == "new"

        await ui.press("up")
        assert ui.composer.text == "old"


@pytest.mark.parametrize(
    ("keys", "kept"),
    [([], "old\nnew"), (["up", "!"], "new\nold!"), (["up", "down"], "new")],
)
async def test_a_kept_draft_is_kept_again_until_it_is_seen(world, hold_back, store, keys, kept):
    store.keep(["old"])
    may_open = hold_back(Workspace, "open")
    async with make_app(world).run_test() as pilot:
        ui = Driver(pilot, world)
        await ui.press(*"new")
        may_open.set()
        await ui.see("Up brings back the draft")

        await ui.press(*keys)

    assert store.take() == kept


async def test_quitting_while_a_kept_draft_is_read_keeps_it(world, store, monkeypatch, release):
    take = DraftStore.take
    taken = []

    def take_slowly(self):
        taken.append(take(self))
        release.wait()
        return taken[0]

    store.keep(["old"])
    monkeypatch.setattr(DraftStore, "take", take_slowly)
    app = make_app(world)
    async with app.run_test():
        await until(lambda: taken)
        app.exit()
        release.set()

    assert take(store) == "old"


async def test_a_draft_that_cannot_be_kept_is_the_apps_failure(world):
    async with driven(world) as ui:
        await ui.press("a")
        (world.folders.data / "drafts").touch()

    assert "The draft was not kept." in str(ui.app.failure)


async def test_a_draft_is_private(world, store):
    store.keep(["secret plan"])

    [file] = (world.folders.data / "drafts").iterdir()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


async def test_a_key_in_a_draft_is_masked(store):
    store.keep([f"use {KEY}"])

    assert store.take() == "use [masked key]"


async def test_the_drafts_of_two_toolchats_are_both_kept_and_taken_once(store):
    store.keep(["one"])
    store.keep(["two"])

    assert store.take() == "one\ntwo"
    assert store.take() == ""


async def test_a_draft_that_another_toolchat_takes_meanwhile_is_not_doubled(store, monkeypatch):
    read_bytes = Path.read_bytes

    def read_and_lose(file):
        data = read_bytes(file)
        file.unlink()
        return data

    store.keep(["one"])
    monkeypatch.setattr(Path, "read_bytes", read_and_lose)

    assert store.take() == ""


async def test_another_workspace_is_not_offered_the_draft(world, store):
    store.keep(["one"])

    assert DraftStore(world.settings().environment, world.folder / "other").take() == ""


@pytest.mark.parametrize("key", ["enter", "ctrl+c"])
async def test_a_draft_can_be_recalled_after_an_earlier_message_took_its_place(world, key):
    async with driven(world) as ui:
        await ui.finish_turn()
        world.server.play(answer("Again."))
        await ui.press("d", "up", key)
        await ui.wait_until_idle()

        await ui.press("up", "up")

        assert ui.composer.text == "d"
