"""The diff that goes on record with a change."""

import asyncio

import pytest

from tests.gate.harness import READ, SEND, WRITE
from tests.support.world import approve
from toolchat.core import events as ev
from toolchat.core.errors import CallError
from toolchat.gate import diffs
from toolchat.sdk.api import Preview

DIFF = Preview("@@ -1 +1 @@\n-a\n+b", language="diff")


def recorded_diff(world):
    [running] = world.events_of(ev.CallRunning)
    return running.diff


@pytest.mark.parametrize("allow", [(), ("fs.edit",)], ids=["asked", "unasked"])
async def test_an_edit_is_recorded_with_its_diff(world, allow):
    world.write("note", "a\n")
    conversation = await world.conversation(approve, shipped=True, allow=allow)

    await world.turn(conversation, ("fs.edit", {"path": "note", "old": "a", "new": "b"}))

    assert recorded_diff(world) == DIFF.text


@pytest.mark.parametrize("path", [".env", ".git/config", "private"])
@pytest.mark.parametrize("is_allowed", [False, True])
async def test_no_diff_is_kept_of_a_secret_protected_or_denied_file(world, path, is_allowed):
    world.write(path, "PIN=1234\n")
    allow = (f"fs.write({path})",) if is_allowed else ()
    deny = ("fs.read(private)",)
    conversation = await world.conversation(approve, shipped=True, allow=allow, deny=deny)

    await world.turn(conversation, ("fs.write", {"path": path, "content": "b"}))

    assert recorded_diff(world) == ""


async def test_no_diff_is_kept_of_an_allowed_secret_file_that_is_run_again(world, open_gate):
    harness = open_gate(approve, allow=("stub.write(.env)",))
    harness.stub.on_preview = lambda: DIFF

    await harness.reply(("stub.write", {"path": ".env"}), always_ask=True)

    assert recorded_diff(world) == ""


async def test_a_key_in_a_diff_is_masked(world, open_gate):
    harness = open_gate(approve)
    harness.gate.masker.add("sk-0123456789abcdef")
    harness.stub.on_preview = lambda: Preview("-sk-0123456789abcdef", language="diff")

    await harness.reply(WRITE)

    assert recorded_diff(world) == "-[masked key]"


@pytest.mark.parametrize(
    "preview",
    [Preview("ls", language="bash"), Preview("+" * (diffs.MAX_DIFF_CHARS + 1), language="diff")],
    ids=["no diff", "huge"],
)
async def test_another_preview_is_not_kept(world, open_gate, preview):
    harness = open_gate(approve)
    harness.stub.on_preview = lambda: preview

    await harness.reply(WRITE)

    assert recorded_diff(world) == ""


@pytest.mark.parametrize("call", [READ, SEND])
async def test_only_a_change_to_files_is_previewed_unasked(open_gate, call):
    harness = open_gate(allow=("stub.*",))
    harness.stub.on_preview = lambda: pytest.fail("it was previewed")

    assert await harness.reply(call) == ["ok"]


async def test_a_failing_preview_does_not_hinder_a_call_that_runs_unasked(open_gate):
    async def fail(call, context):
        raise CallError("no such passage")

    harness = open_gate(allow=("stub.*",))
    harness.stub.preview = fail

    assert await harness.reply(WRITE) == ["ok"]


async def test_a_stuck_preview_does_not_hinder_a_call_that_runs_unasked(open_gate, monkeypatch):
    async def hang(call, context):
        await asyncio.Event().wait()

    monkeypatch.setattr(diffs, "MAX_PREVIEW_SECONDS", 0)
    harness = open_gate(allow=("stub.*",))
    harness.stub.preview = hang

    assert await harness.reply(WRITE) == ["ok"]
