"""The approval dialog, for a call of a tapped program."""

import re
from dataclasses import replace

import pytest

from tests.support.pilot import driven
from tests.support.waiting import until
from tests.ui.dialogs.requests import asking, make_chat_parts, make_request, with_later
from toolchat.core.approval import Approve, Grant, RuleSource, WideGrant
from toolchat.ui.dialogs.approval import ApprovalDialog
from toolchat.ui.tasks import TaskRunner

HELD = replace(make_request(is_foreign=True), wide_grant=WideGrant("all mail", ("lab.*",), ""))


async def test_it_offers_to_pass_the_call_on_and_claims_nothing_about_it(clock):
    request = with_later(HELD, make_request(number=2, is_foreign=True))
    async with asking(clock, request) as host:
        text = "\n".join(strip.text for strip in host.app.screen._compositor.render_strips())

    assert "Approve lab.send?" in text
    assert "^y Pass on" in text
    assert "allow in this tap" in text
    assert not re.search(r"\brun|irreversible|session|workspace|all mail|Answer", text)


async def test_a_grant_cannot_be_for_the_workspace(clock):
    async with asking(clock, HELD) as host:
        await host.press("f3", "f5", "ctrl+s")
        await host.pilot.pause()
        host.app.screen._guard.start()
        clock.pass_guard()
        await host.press("f6")

        assert await host.result() == Approve(HELD, Grant(("lab.send",), RuleSource.SESSION_GRANT))


@pytest.mark.parametrize("keys", [[], ["f2", "x"], ["f4", "x"]], ids=" ".join)
async def test_a_cancelled_question_closes_with_whatever_is_open_over_it(world, clock, keys):
    async with driven(world) as ui:
        chat = ui.app.screen
        dialog = ApprovalDialog(HELD, make_chat_parts(ui.composer, clock, []))
        tasks = TaskRunner(ui.app, print, print)
        question = tasks.start(tasks.interrupt_with, dialog)
        await ui.see("Approve lab.send?")
        await ui.press(*keys)

        question.cancel()

        await until(lambda: ui.app.screen is chat)
        await ui.press(*"on")
        assert ui.composer.text == "on"
