"""Asking, editing, previews and repeats."""

import pytest

from tests.gate.harness import READ, SEND, WRITE, StubValidator, make_call, make_parts
from tests.support.world import approve, deny
from toolchat.core import events as ev
from toolchat.core.approval import Approve, Deny
from toolchat.core.errors import CallError
from toolchat.gate.decide import Decider

OTHER_SEND = ("stub.send", {"to": "grace"})


def raising(error):
    def preview():
        raise error

    return preview


async def edit_recipient(request):
    return Approve(await request.revise('{"to": "grace"}'))


async def test_deciding_needs_no_way_to_run(world):
    parts = make_parts(world)
    validator = StubValidator(world.folder)
    decider = Decider(
        gate=parts.gate,
        grants=parts.new_grants(),
        validator=validator,
        approver=edit_recipient,
        ledger=None,
        emit=world.events.append,
    )

    permission = await decider.decide(1, make_call("stub.send", arguments={"to": "ada"}))

    assert not hasattr(validator, "run")
    assert permission.call.arguments == {"to": "grace"}


async def test_a_call_that_a_rule_denies_is_not_asked_about(world, open_gate):
    results = await open_gate(approve, deny=("stub.send",)).reply(SEND)

    assert results == ["[error] denied: rule stub.send (--deny)"]
    assert world.approval_requests == []
    assert world.events_of(ev.CallDecided) == [ev.CallDecided(1, False, "rule stub.send (--deny)")]


async def test_the_model_reads_the_users_reason(open_gate):
    async def explain(request):
        return Deny("not today")

    assert await open_gate(explain).reply(SEND) == ["[error] denied by the user: not today"]


async def test_with_nobody_to_ask_a_call_is_denied(open_gate):
    assert await open_gate().reply(SEND) == [
        "[error] denied: it needs approval (no rule allows it), and nobody is here to give it"
    ]


@pytest.mark.parametrize(
    ("call", "option"),
    [
        (WRITE, "--allow 'stub.write(note)'"),
        (("stub.send", {"command": "a > b"}), "--allow stub.send"),
    ],
)
async def test_with_nobody_to_ask_the_user_learns_which_rule_would_do(
    world, open_gate, call, option
):
    await open_gate().reply(call)

    assert world.events_of(ev.Notice)[0].text.endswith(f"To permit it: {option}")


async def test_ask_all_asks_in_a_chat_despite_the_rules(open_gate):
    harness = open_gate(deny, ask="all", allow=("stub.*",))

    assert await harness.reply(READ) == ["[error] denied by the user"]


async def test_edited_arguments_are_what_runs_and_the_model_is_told(world):
    conversation = await world.conversation(edit_recipient)

    [result] = await world.turn(conversation, ("lab.send", {"to": "ada"}))

    assert world.runs == ["send grace"]
    assert result == 'success\n[The user edited the arguments: to is now "grace"]'
    assert world.events_of(ev.CallDecided)[0].edited == {"to": "grace"}


@pytest.mark.parametrize("edit", ['{"bad": 1}', "{", '{"to": "boss"}'])
async def test_edited_arguments_are_checked_again(world, open_gate, edit):
    await open_gate(deny, deny=("stub.send(boss)",)).reply(SEND)

    with pytest.raises(CallError):
        await world.approval_requests[0].revise(edit)


async def test_nobody_is_asked_if_the_tool_foresees_its_failure(open_gate):
    harness = open_gate(deny)
    harness.stub.on_preview = raising(CallError("no such passage"))

    assert await harness.reply(WRITE) == ["[error] no such passage"]


async def test_a_faulty_preview_still_asks(world, open_gate):
    harness = open_gate(approve)
    harness.stub.on_preview = raising(CallError("KeyError", debug="a traceback"))

    await harness.reply(WRITE)

    assert world.approval_requests[0].preview.note == "No preview: KeyError"


@pytest.mark.parametrize("guess", ["PIN=1", "PIN=2"])
async def test_a_previews_error_tells_the_model_nothing_of_a_secret(world, guess):
    world.write(".env", "PIN=1234")
    conversation = await world.conversation(deny, shipped=True)

    results = await world.turn(conversation, ("fs.edit", {"path": ".env", "old": guess, "new": ""}))

    assert results == ["[error] denied by the user"]


async def test_a_pointless_repeat_is_skipped(open_gate):
    results = await open_gate().reply(READ, READ)

    assert results[1].startswith("[error] not run again: the same call already ran")


async def test_another_tool_with_the_same_arguments_is_no_repeat(open_gate):
    assert await open_gate(approve).reply(READ, ("stub.send", {})) == ["ok", "ok"]


async def test_a_repeatable_tool_runs_again(open_gate):
    assert await open_gate().reply(("stub.poll", {}), ("stub.poll", {})) == ["ok", "ok"]


async def test_a_typed_call_is_never_a_repeat(open_gate):
    harness = open_gate()
    harness.budget = None

    assert await harness.reply(READ, READ) == ["ok", "ok"]


async def test_a_read_runs_again_after_a_change(open_gate):
    assert await open_gate(allow=("stub.*",)).reply(READ, SEND, READ) == ["ok", "ok", "ok"]


async def test_an_irreversible_repeat_asks_whatever_the_rules(open_gate):
    results = await open_gate(deny, allow=("stub.*",)).reply(SEND, OTHER_SEND, SEND)

    assert results == ["ok", "ok", "[error] denied by the user"]


async def test_an_irreversible_repeat_is_denied_with_nobody_to_ask(open_gate):
    results = await open_gate(allow=("stub.*",)).reply(SEND, OTHER_SEND, SEND)

    assert results[2] == "[error] not run: it repeats an irreversible call of this turn"


@pytest.mark.parametrize("call", [WRITE, SEND])
async def test_a_change_that_is_run_again_asks_despite_the_rules(open_gate, call):
    harness = open_gate(deny, allow=("stub.*",))

    assert await harness.reply(call, always_ask=True) == ["[error] denied by the user"]


async def test_a_read_that_is_run_again_goes_by_the_rules(open_gate):
    assert await open_gate(deny).reply(READ, always_ask=True) == ["ok"]
