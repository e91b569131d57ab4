"""Answering by hand in the approval dialog, and running a real tool for a declared one."""

from dataclasses import replace

import pytest
from textual import events

from tests.ui.dialogs.requests import WORKSPACE, asking, make_request, wait_until_drawn, with_later
from toolchat.core.approval import Answer, Approve, Deny, MadeUpResult, RealTool
from toolchat.core.errors import CallError
from toolchat.dialects.foreign.declarations import read_declaration
from toolchat.sdk.api import Preview
from toolchat.ui.dialogs.approval import ApprovalDialog

REQUEST = replace(make_request(), stub_file=WORKSPACE / "stubs.toml")
REAL = make_request(preview=Preview("Dear Ada"))


async def prepare_real():
    return REAL


async def refuse_real():
    raise CallError("denied: rule lab.send (--deny)")


def make_declared(prepare=prepare_real):
    call = replace(REQUEST.call, spec=read_declaration({"name": "send"}))
    verdict = replace(REQUEST.verdict, suggested_rules=())
    return replace(REQUEST, call=call, verdict=verdict, real_tool=RealTool("lab.send", prepare))


async def test_a_pasted_result_keeps_its_lines(clock):
    async with asking(clock, REQUEST) as host:
        await host.see("^r answers by hand")
        await host.press("ctrl+r", "a", "enter")
        host.app.post_message(events.Paste("[b]\nc"))
        await host.press("ctrl+s")

        assert await host.result() == Answer(MadeUpResult("a\n[b]\nc"))


async def test_an_error_is_kept_in_the_file_that_is_shown(clock):
    async with asking(clock, REQUEST, size=(100, 24)) as host:
        await host.pilot.click("#answer")
        await host.see("For this call only")
        await host.press("x", "f3")
        await host.see("for these arguments, in stubs.toml")
        await host.press("f3", "f5")

        assert await host.result() == Answer(MadeUpResult("x", is_error=True), "tool")


async def test_no_key_decides_in_an_empty_form_and_escape_only_closes_it(clock):
    async with asking(clock, REQUEST) as host:
        await host.press("ctrl+r", "ctrl+s", "f5", "ctrl+y", "escape")

        assert isinstance(host.app.screen, ApprovalDialog)
        assert host.results == []


async def test_another_programs_call_cannot_be_answered(clock):
    async with asking(clock, make_request(is_foreign=True)) as host:
        await host.press("ctrl+r")
        assert isinstance(host.app.screen, ApprovalDialog)


@pytest.mark.parametrize(
    ("keys", "response"),
    [
        (["ctrl+y", "x", "ctrl+s"], Answer(MadeUpResult("x"))),
        (["y", "enter", "f2", "f3", "f6", "f7", "f8", "escape"], Deny()),
    ],
)
async def test_a_tool_with_no_code_is_answered_or_denied(clock, keys, response):
    request = with_later(make_declared(), make_request(number=2))
    async with asking(clock, request) as host:
        await host.see("Approve send?")
        clock.pass_guard()
        await host.press(*keys)
        assert await host.result() == response


async def test_the_real_call_is_shown_before_it_can_be_approved(clock):
    async with asking(clock, make_declared()) as host:
        await host.press("ctrl+t")
        await wait_until_drawn(host)
        await host.see("Dear Ada")
        await host.press("ctrl+y")
        assert host.results == []

        clock.pass_guard()
        await host.press("ctrl+y")

        assert await host.result() == Approve(REAL)


async def test_a_real_tool_that_refuses_leaves_the_call_to_be_answered(clock):
    async with asking(clock, make_declared(refuse_real)) as host:
        await host.press("ctrl+t")
        await host.see("lab.send cannot take it: denied: rule")
        await host.press("ctrl+y", "x", "ctrl+s")

        assert await host.result() == Answer(MadeUpResult("x"))
