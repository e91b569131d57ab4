"""Seeing the later calls of a batch, and approving them beside the first."""

import asyncio

import pytest

from tests.gate.harness import READ, SEND, WRITE
from toolchat.core import events as ev
from toolchat.core.approval import Approve, Deny, Grant, RuleSource
from toolchat.core.errors import CallError
from toolchat.gate import look_ahead
from toolchat.sdk.api import Preview

DENIED = "[error] denied by the user"


def send(to):
    return ("stub.send", {"to": to})


async def approve_all_at_first(request):
    """Approve the whole batch in the first question, and deny in any other."""
    if request.position > 1:
        return Deny()
    later = [await each.prepare() for each in await request.list_later()]
    return Approve(request, later=tuple(later))


def during(harness, tool, action):
    async def act(on_progress):
        action()

    harness.stub.actions[tool] = act


async def test_only_the_calls_that_ask_are_counted(open_gate):
    counts = []

    async def count(request):
        later = [each.number for each in await request.list_later()]
        counts.append((request.number, request.position, later))
        return Deny()

    harness = open_gate(count, deny=("stub.send(boss)",))
    await harness.reply(READ, send("a"), send("boss"), ("stub.poll", {}), send("b"), WRITE)

    assert counts == [(2, 1, [5, 6]), (5, 2, [6]), (6, 3, [])]


async def test_one_answer_runs_the_very_calls_that_were_shown(world, open_gate):
    results = await open_gate(approve_all_at_first).reply(send("a"), WRITE, send("b"))

    assert results == ["ok", "ok", "ok"]
    assert len(world.approval_requests) == 1
    assert world.events_of(ev.CallDecided)[2].by == "the user, with an earlier call"


async def test_the_first_question_waits_for_no_later_preview(open_gate):
    previews = []
    counts = []

    async def count(request):
        await request.list_later()
        counts.append(len(previews))
        return Deny()

    harness = open_gate(count)
    harness.stub.on_preview = lambda: previews.append(None)
    await harness.reply(SEND, WRITE)

    assert counts == [1, 2]


async def test_looking_ahead_runs_nothing_and_tells_the_model_nothing(world, open_gate):
    def fail():
        raise CallError("no such passage")

    async def look(request):
        harness.stub.on_preview = fail
        before = list(world.events)
        for each in await request.list_later():
            with pytest.raises(CallError, match="it would fail now: no such passage"):
                await each.prepare()
        assert world.events == before
        harness.stub.on_preview = lambda: None
        return Deny()

    harness = open_gate(look)

    assert await harness.reply(SEND, WRITE) == [DENIED, DENIED]
    assert harness.stub.runs == []


async def test_a_second_change_to_a_file_cannot_be_approved_ahead(open_gate):
    async def look(request):
        for each in await request.list_later():
            with pytest.raises(CallError, match="call 1 changes its file first"):
                await each.prepare()
        return Approve(request)

    again = ("stub.write", {"path": "note", "text": "again"})

    assert await open_gate(look).reply(WRITE, again) == ["ok", "again"]


async def test_a_call_approved_ahead_asks_again_if_its_file_has_changed(world, open_gate):
    harness = open_gate(approve_all_at_first)
    during(harness, "stub.send", lambda: world.write("note", "mine"))

    assert await harness.reply(SEND, WRITE) == ["ok", DENIED]
    assert world.approval_requests[1].has_changed


async def test_a_call_approved_ahead_asks_again_if_its_preview_has_changed(open_gate):
    harness = open_gate(approve_all_at_first)
    harness.stub.on_preview = lambda: Preview(f"after {len(harness.stub.runs)} calls")

    assert await harness.reply(send("a"), send("b")) == ["ok", DENIED]


async def test_a_call_approved_ahead_asks_again_if_a_link_leads_it_elsewhere(world, open_gate):
    harness = open_gate(approve_all_at_first, ask="all")
    during(harness, "stub.send", lambda: (world.folder / "note").symlink_to("other"))

    assert await harness.reply(SEND, ("stub.read", {"path": "note"})) == ["ok", DENIED]


async def test_a_call_approved_ahead_asks_again_if_it_turns_out_a_repeat(world, open_gate):
    results = await open_gate(approve_all_at_first).reply(SEND, WRITE, SEND)

    assert results == ["ok", "ok", DENIED]
    assert "repeats" in world.approval_requests[1].verdict.reason


async def test_a_call_approved_ahead_yields_to_a_new_deny_rule(world, open_gate):
    harness = open_gate(approve_all_at_first)
    during(harness, "stub.send", lambda: world.configure('deny = ["stub.write"]'))

    results = await harness.reply(SEND, WRITE)

    assert results[1].startswith("[error] denied: rule stub.write")


async def test_a_call_approved_ahead_yields_to_its_switch(open_gate):
    harness = open_gate(approve_all_at_first)
    during(harness, "stub.send", lambda: harness.switch_off("stub.write"))

    assert await harness.reply(SEND, WRITE) == ["ok", "[error] denied: the tool is switched off"]


async def test_a_call_whose_grant_is_revoked_is_not_approved_with_the_rest(open_gate):
    harness = open_gate(approve_all_at_first)
    harness.grants.add(Grant(("stub.write",), RuleSource.SESSION_GRANT))
    during(harness, "stub.send", lambda: harness.grants.revoke(harness.grants.read()[0]))

    assert await harness.reply(SEND, WRITE) == ["ok", DENIED]


async def test_a_denial_takes_back_what_was_approved_ahead(open_gate):
    marks = []

    async def skip_the_second(request):
        later = await request.list_later()
        marks.append([each.is_approved for each in later])
        if request.position > 1:
            return Deny()
        return Approve(request, later=(await later[1].prepare(),))

    results = await open_gate(skip_the_second).reply(send("a"), send("b"), send("c"))

    assert results == ["ok", DENIED, DENIED]
    assert marks == [[False, False], [True], []]


async def test_an_approval_ends_with_its_batch(world, open_gate):
    harness = open_gate(approve_all_at_first)
    await harness.reply(send("a"), send("b"))
    harness.start_turn()

    await harness.reply(send("b"))

    assert len(world.approval_requests) == 2


async def test_a_stuck_preview_is_ended_before_the_approved_call_runs(open_gate, monkeypatch):
    started = asyncio.Event()
    steps = []

    async def hang(call, context):
        started.set()
        try:
            await asyncio.Event().wait()
        finally:
            steps.append("ended")

    async def look_then_approve(request):
        if request.position > 1:
            return Deny()
        [later] = await request.list_later()
        with monkeypatch.context() as patch:
            patch.setattr(harness.stub, "preview", hang)
            looking = asyncio.create_task(later.prepare())
            await started.wait()
        looking.cancel()
        return Approve(request)

    monkeypatch.setattr(look_ahead, "MAX_FINISH_SECONDS", 0)
    harness = open_gate(look_then_approve)
    during(harness, "stub.send", lambda: steps.append("ran"))
    await harness.reply(send("a"), send("b"))

    assert steps == ["ended", "ran"]


async def test_nothing_is_previewed_for_a_question_that_is_over(open_gate):
    later = []

    async def keep(request):
        later.extend(await request.list_later())
        return Deny()

    await open_gate(keep).reply(SEND, WRITE)

    with pytest.raises(CallError, match="answered"):
        await later[0].prepare()
