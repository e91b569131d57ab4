"""What is no repeat, though the same call has run."""

import pytest

from tests.gate.harness import READ, SEND
from tests.support.server import answer, asking
from tests.support.world import approve
from toolchat.core.errors import CallError
from toolchat.gate import repeats

SKIPPED = "[error] not run again: the same call already ran in this turn. Use its result"


def reading(name):
    return ("stub.read", {"path": name})


async def fail(on_progress):
    raise CallError("it is busy")


async def test_a_read_that_failed_may_be_tried_again(open_gate):
    harness = open_gate()
    harness.stub.actions["stub.read"] = fail
    await harness.reply(READ)
    harness.stub.actions.clear()

    assert await harness.reply(READ) == ["ok"]


async def test_a_change_that_failed_may_have_taken_effect_and_is_not_run_again(open_gate):
    harness = open_gate(allow=("stub.*",))
    harness.stub.actions["stub.send"] = fail
    await harness.reply(SEND)

    assert await harness.reply(SEND) == [SKIPPED]


@pytest.mark.parametrize("name", ["docs/deep/a", "docs"])
async def test_a_read_is_a_repeat_only_while_its_files_stay_as_they_were(world, open_gate, name):
    world.write("docs/deep/a", "one")
    harness = open_gate()
    await harness.reply(reading(name))

    assert await harness.reply(reading(name)) == [SKIPPED]
    world.write("docs/deep/a", "other")
    assert await harness.reply(reading(name)) == ["ok"]


async def test_a_read_of_a_large_folder_is_never_a_repeat(world, open_gate, monkeypatch):
    monkeypatch.setattr(repeats, "MAX_STAMPED_ENTRIES", 1)
    world.write("docs/a", "one")

    assert await open_gate().reply(reading("docs"), reading("docs")) == ["ok", "ok"]


async def test_an_irreversible_call_is_a_repeat_whatever_becomes_of_its_file(world, open_gate):
    harness = open_gate(allow=("stub.*",))
    await harness.reply(("stub.send", {"path": "a"}))
    world.write("a", "new")

    assert await harness.reply(("stub.send", {"path": "a"})) == [SKIPPED]


@pytest.mark.parametrize("options", [{}, {"allow": ("fs.edit",)}])
async def test_a_model_that_is_told_to_read_again_may(world, options):
    world.write("a", "one")
    conversation = await world.conversation(approve, shipped=True, **options)
    read = ("fs.read", {"path": "a"})

    results = await world.turn(
        conversation, read, ("fs.edit", {"path": "a", "old": "two", "new": ""}), read
    )

    assert "read it again" in results[1]
    assert results[2] == "one"


async def test_asking_about_a_repeat_still_keeps_a_secret_from_the_model(world, open_gate):
    harness = open_gate(approve, allow=("stub.*", "stub.send(.env)"))
    secret = ("stub.send", {"path": ".env"})

    await harness.reply(secret, SEND, secret)

    assert world.approval_requests[0].verdict.sensitive


async def test_a_retry_asks_about_an_irreversible_call_that_failed(world):
    source = '@tool\ndef book() -> None:\n    "Book a room."\n    raise ToolError("it is busy")\n'
    world.plugin("desk.py", source)
    conversation = await world.conversation(approve, allow=("desk.*",))
    await world.turn(conversation, ("desk.book", {}))
    world.server.play(asking(("desk.book", {})), answer("ok"))

    await conversation.retry()

    assert len(world.approval_requests) == 1
    assert world.server.results == ["[error] it is busy"] * 2
