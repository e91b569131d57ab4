"""What answers a call in place of its tool: a stub, the user, or a tool of a declared name."""

import errno
import json
import os
from dataclasses import replace
from pathlib import Path

import pytest

from tests.gate.harness import READ, SEND, WRITE
from tests.support.world import approve, deny
from toolchat.core import events as ev
from toolchat.core.approval import Answer, Approve, Deny, Grant, MadeUpResult, RuleSource
from toolchat.core.errors import CallError
from toolchat.dialects.foreign.declarations import read_declaration
from toolchat.util.masking import MASK

KEY = "sk-proj-0123456789abcdefghijklmnop"
DECLARED = ("send", {"to": "ada"})
OTHER = ("stub.send", {"to": "bob"})


def stub(tool, result="made up", arguments="{}", key="result"):
    return f'[[stub]]\ntool = "{tool}"\narguments = {arguments}\n{key} = {json.dumps(result)}\n'


@pytest.fixture
def open_stubbed(world, open_gate):
    def open_with(*stubs, approver=None, **options):
        return open_gate(approver, stubs=world.write("stubs.toml", "".join(stubs)), **options)

    return open_with


@pytest.fixture
def open_declared(open_gate):
    """Declare `send`, whose real tool is `stub.send` unless another is named."""

    def open_with(approver=None, real="stub.send", **options):
        harness = open_gate(approver, **options)
        [spec] = [each for each in harness.stub.tools if each.name == real]
        harness.stub.tools.append(read_declaration({"name": "send"}))
        harness.stub.find_real_tool = lambda declared: spec
        return harness

    return open_with


def answering(text="by hand", keep_for=None, is_error=False):
    async def approver(request):
        return Answer(MadeUpResult(text, is_error), keep_for)

    return approver


def running_real(grant=None):
    async def approver(request):
        try:
            return Approve(await request.real_tool.prepare(), grant)
        except CallError as error:
            return Deny(str(error))

    return approver


def assert_nothing_ran(world, harness):
    assert harness.stub.runs == []
    assert world.events_of(ev.CallRunning | ev.CallDecided) == []
    assert not harness.has_undo_rows


# Stubs


async def test_a_stub_answers_and_nothing_runs_asks_or_is_previewed(world, open_stubbed):
    harness = open_stubbed(stub("stub.write"), approver=approve, ask="all")
    harness.stub.on_preview = pytest.fail

    assert await harness.reply(WRITE, always_ask=True) == ["made up"]

    assert world.approval_requests == []
    assert [each.answered_by for each in world.events_of(ev.CallEnded)] == ["stub"]
    assert_nothing_ran(world, harness)


async def test_the_first_stub_that_matches_wins(world, open_stubbed):
    for_ada = stub("stub__send", "sent", '{ to = "ada" }')
    harness = open_stubbed(for_ada, stub("stub.send", "who?", key="error"), stub("stub.send"))

    assert await harness.reply(SEND, OTHER) == ["sent", "[error] who?"]
    assert [each.state for each in world.events_of(ev.CallEnded)] == ["done", "failed"]


async def test_a_call_that_no_stub_matches_goes_on_as_usual(open_stubbed):
    harness = open_stubbed(stub("stub.send", arguments='{ to = "ada" }'), approver=approve)
    assert await harness.reply(SEND, OTHER, READ) == ["made up", "ok", "ok"]


async def test_a_deny_rule_holds_against_a_stub(open_stubbed):
    [result] = await open_stubbed(stub("stub.send"), deny=("stub.send",)).reply(SEND)
    assert result.startswith("[error] denied: rule stub.send")


async def test_a_switch_holds_against_a_stub(open_stubbed):
    harness = open_stubbed(stub("stub.send"))
    harness.switch_off("stub.send")
    assert await harness.reply(SEND) == ["[error] denied: the tool is switched off"]


async def test_an_invalid_call_gets_no_stub(open_stubbed):
    [result] = await open_stubbed(stub("stub.send")).reply(("stub.send", {"bad": 1}))
    assert result == "[error] bad: no such parameter"


async def test_a_stubs_result_is_masked_and_cut(world, open_stubbed):
    world.variables["OPENAI_API_KEY"] = KEY
    harness = open_stubbed(stub("stub.send", f"{KEY} " + "x" * 9000))
    harness.gate.limits = replace(harness.gate.limits, result_chars=2000)

    [result] = await harness.reply(SEND)

    assert result.startswith(MASK)
    assert len(result) <= 2000


async def test_a_blank_result_is_given_as_a_plugins_would_be(open_stubbed):
    assert await open_stubbed(stub("stub.send", "")).reply(SEND) == ["(empty)"]


async def test_a_stub_answers_the_same_call_again(open_stubbed):
    assert await open_stubbed(stub("stub.send")).reply(SEND, SEND) == ["made up"] * 2


async def test_a_read_runs_again_after_a_stubbed_change(open_stubbed):
    assert await open_stubbed(stub("stub.send")).reply(READ, SEND, READ) == ["ok", "made up", "ok"]


async def test_a_saved_file_is_read_again_even_with_a_bom(world, open_stubbed):
    harness = open_stubbed(stub("stub.send"))
    await harness.reply(SEND)
    (world.folder / "stubs.toml").write_text(stub("stub.send", "new"), "utf-8-sig", newline="\r\n")

    assert await harness.reply(SEND) == ["new"]


@pytest.mark.parametrize("spoil", [lambda path: path.write_text("[[stub"), lambda p: p.unlink()])
async def test_no_tool_runs_while_the_stubs_cannot_be_read(world, open_stubbed, spoil):
    harness = open_stubbed(stub("stub.send"), allow=("stub.send",))
    spoil(world.folder / "stubs.toml")

    [result] = await harness.reply(SEND)

    assert result.startswith("[error] not run:")
    assert harness.stub.runs == []


async def test_stubs_that_would_be_empty_when_read_again_are_refused(open_gate):
    harness = open_gate(stubs=Path(os.devnull), allow=("stub.send",))
    [result] = await harness.reply(SEND)
    assert "must be a regular file" in result


async def test_a_stubbed_call_is_not_listed_as_coming_up(open_stubbed):
    listed = []

    async def approver(request):
        listed.extend(await request.list_later())
        return Deny()

    await open_stubbed(stub("stub.write"), approver=approver).reply(SEND, WRITE, OTHER)

    assert [each.number for each in listed] == [3]


# By hand


async def test_the_user_answers_any_call_and_nothing_runs(world, open_gate):
    harness = open_gate(answering("disk full", is_error=True))

    assert await harness.reply(WRITE) == ["[error] disk full"]

    assert [each.answered_by for each in world.events_of(ev.CallEnded)] == ["user"]
    assert_nothing_ran(world, harness)
    assert list(world.folder.iterdir()) == []


async def test_an_answer_by_hand_takes_back_the_approval_of_later_calls(world, open_gate):
    async def approver(request):
        if request.number > 1:
            return Answer(MadeUpResult("by hand"))
        *_, last = await request.list_later()
        return Approve(request, later=(await last.prepare(),))

    assert await open_gate(approver).reply(SEND, WRITE, OTHER) == ["ok", "by hand", "by hand"]


@pytest.mark.parametrize(("scope", "last"), [("arguments", "user"), ("tool", "stub")])
async def test_a_kept_answer_is_a_stub_from_then_on(world, open_stubbed, scope, last):
    harness = open_stubbed("# Mine\n", approver=answering(keep_for=scope))

    await harness.reply(SEND, SEND, OTHER)

    assert [each.answered_by for each in world.events_of(ev.CallEnded)] == ["user", "stub", last]
    assert (world.folder / "stubs.toml").read_text().startswith("# Mine\n\n[[stub]]\n")


async def test_with_no_file_a_stub_goes_into_a_new_one_that_was_shown(world, open_gate):
    earlier = world.write("stubs.toml", stub("stub.read"))
    harness = open_gate(answering(keep_for="tool"))

    assert await harness.reply(SEND, READ) == ["by hand", "ok"]

    assert world.approval_requests[0].stub_file == earlier.with_name("stubs-2.toml")
    assert "by hand" in earlier.with_name("stubs-2.toml").read_text()


async def test_the_model_cannot_write_a_new_file_of_stubs_unasked(world, open_gate):
    harness = open_gate(answering(keep_for="tool"), allow=("stub.write",))

    await harness.reply(SEND, ("stub.write", {"path": "stubs.toml"}))

    assert "stubs.toml is protected" in world.approval_requests[1].verdict.reason


async def test_a_stub_that_cannot_be_written_still_holds(world, open_stubbed, monkeypatch):
    def refuse(path, data):
        raise OSError(errno.ENOSPC, "No space left")

    monkeypatch.setattr("toolchat.gate.stubs.writing.replace_file", refuse)
    harness = open_stubbed(approver=answering(keep_for="tool"))
    harness.parts.events.subscribe(world.events.append)

    assert await harness.reply(SEND, OTHER) == ["by hand"] * 2

    assert len(world.approval_requests) == 1
    assert "holds only until toolchat ends" in world.events_of(ev.Notice)[0].text


@pytest.mark.parametrize(("to", "text"), [("ada", KEY), (KEY, "sent")])
async def test_no_key_is_written_into_a_stub(world, open_stubbed, to, text):
    world.variables["OPENAI_API_KEY"] = KEY
    harness = open_stubbed(approver=answering(text, "arguments"))

    await harness.reply(*[("stub.send", {"to": to})] * 2)

    assert len(world.approval_requests) == 1
    assert KEY not in (world.folder / "stubs.toml").read_text()


# Declared tools


@pytest.mark.parametrize("approver", [None, approve])
async def test_with_no_code_and_no_answer_the_remedy_is_named_once(world, open_declared, approver):
    harness = open_declared(approver, allow=("*", "send"))

    results = await harness.reply(DECLARED, DECLARED)

    assert all(result.startswith("[error] not run: send has no code") for result in results)
    [notice] = world.events_of(ev.Notice)
    assert "--stubs" in notice.text
    assert_nothing_ran(world, harness)


async def test_a_declared_tool_asks_for_its_answer_whatever_is_allowed(open_declared):
    assert await open_declared(answering(), allow=("send",)).reply(DECLARED) == ["by hand"]


async def test_a_denied_declared_tool_asks_nothing(world, open_declared):
    await open_declared(answering(), deny=("send",)).reply(DECLARED)
    assert world.approval_requests == []


async def test_a_declared_call_cannot_be_approved_ahead(open_declared):
    async def approver(request):
        for later in await request.list_later():
            with pytest.raises(CallError, match="an answer of its own"):
                await later.prepare()
            return Deny("looked")
        return Deny()

    first, _ = await open_declared(approver).reply(SEND, DECLARED)

    assert first.endswith("looked")


async def test_the_record_names_the_real_tool_that_ran(world, open_declared):
    harness = open_declared(running_real())

    assert await harness.reply(DECLARED) == ["ok"]

    assert harness.stub.runs == ["stub.send"]
    assert world.events_of(ev.CallReady)[-1].tool == "stub.send"
    assert world.events_of(ev.CallDecided)[0].by == "the user, in place of send"


async def test_a_real_tools_change_can_be_undone(world, open_declared):
    harness = open_declared(running_real(), real="stub.write")
    await harness.reply(("send", {"path": "note"}))
    assert (world.folder / "note").exists()

    harness.undo()

    assert not (world.folder / "note").exists()


async def test_the_real_tools_deny_rules_hold(open_declared):
    harness = open_declared(running_real(), deny=("stub.*(ada)",))

    [result] = await harness.reply(DECLARED)

    assert "denied by the user: denied: rule stub.*(ada)" in result  # It was never offered.
    assert harness.stub.runs == []


async def test_the_real_tool_is_not_run_twice_for_a_repeat(open_declared):
    harness = open_declared(running_real())
    await harness.reply(DECLARED, DECLARED)
    assert harness.stub.runs == ["stub.send"]


async def test_a_real_tool_that_is_off_is_not_offered(world, open_declared):
    harness = open_declared(deny)
    harness.switch_off("stub.send")

    await harness.reply(DECLARED)

    assert world.approval_requests[0].real_tool is None


async def test_a_grant_sends_later_calls_to_the_real_tool_until_it_is_revoked(world, open_declared):
    harness = open_declared(
        running_real(Grant(("stub.poll",), RuleSource.SESSION_GRANT)), "stub.poll"
    )
    await harness.reply(DECLARED, DECLARED)
    assert (len(world.approval_requests), len(harness.stub.runs)) == (1, 2)

    harness.grants.revoke(*harness.grants.read())
    await harness.reply(DECLARED)

    assert len(world.approval_requests) == 2


async def test_a_call_outside_the_real_tools_grant_asks_again(world, open_declared):
    harness = open_declared(running_real(Grant(("stub.send(ada)",), RuleSource.SESSION_GRANT)))
    await harness.reply(DECLARED, ("send", {"to": "bob"}))
    assert len(world.approval_requests) == 2


async def test_a_stubbed_real_tool_never_runs_unasked(world, open_declared):
    stubs = world.write("stubs.toml", stub("stub.send", arguments='{ to = "bob" }'))
    grant = Grant(("stub.send",), RuleSource.SESSION_GRANT)

    await open_declared(running_real(grant), stubs=stubs).reply(DECLARED, ("send", {"to": "bob"}))

    assert len(world.approval_requests) == 2
