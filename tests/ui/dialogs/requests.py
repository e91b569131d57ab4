"""Approval requests for a tool that needs a `to`, and a dialog that asks about them."""

import json
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

from tests.support.waiting import until
from tests.ui.widgets.host import hosting
from toolchat.core.approval import ApprovalRequest, LaterCall, Verdict
from toolchat.core.errors import CallError
from toolchat.core.tools import ToolSpec
from toolchat.core.toolset import ValidatedCall
from toolchat.sdk.resources import Resources
from toolchat.ui.dialogs.approval import ApprovalDialog, ChatParts
from toolchat.ui.dialogs.guard import HeldKeyGuard
from toolchat.ui.widgets.composer import Composer
from toolchat.ui.widgets.scrolling_view import ScrollingView

WORKSPACE = Path("/shop")


def make_request(
    arguments=None,
    *,
    number=1,
    tool="lab.send",
    rules=("lab.send",),
    preview=None,
    edited=False,
    is_foreign=False,
    **resources,
):
    async def revise(text):
        revised = json.loads(text)
        if not revised.get("to"):
            raise CallError("to: Field required")
        rules = (f"lab.send({revised['to']})",)
        return make_request(revised, rules=rules, edited=True, is_foreign=is_foreign)

    if arguments is None:
        arguments = {"to": "ada"}
    spec = ToolSpec(name=tool, parameters={})
    return ApprovalRequest(
        number=number,
        call=ValidatedCall(spec, arguments, json.dumps(arguments), Resources(**resources)),
        verdict=Verdict("ask", "it changes things", rules),
        preview=preview,
        file_digests={},
        revise=revise,
        edited=edited,
        is_foreign=is_foreign,
    )


def with_later(first, *later, problems=()):
    """The calls whose numbers are in `problems` cannot be prepared."""

    def to_later_call(request):
        async def prepare():
            if request.number in problems:
                raise CallError("call 1 changes its file first")
            return request

        return LaterCall(number=request.number, call=request.call, prepare=prepare)

    async def list_later():
        return [to_later_call(request) for request in later]

    return replace(first, list_later=list_later)


def make_chat_parts(composer, clock, rooms):
    return ChatParts(
        composer=composer,
        conversation=ScrollingView(),
        workspace=WORKSPACE,
        variables={},
        make_room=rooms.append,
        guard=HeldKeyGuard(clock),
    )


async def wait_until_drawn(host):
    await until(lambda: isinstance(host.app.screen, ApprovalDialog))
    await host.app.workers.wait_for_complete()
    await host.pilot.pause()
    await until(lambda: host.app.screen._guard._started_at is not None)
    await host.pilot.pause()


async def ask(host, request):
    await host.open(ApprovalDialog(request, host.chat))
    await wait_until_drawn(host)


@asynccontextmanager
async def asking(clock, request, *, just_opened=False, size=(80, 24)):
    composer = Composer()
    async with hosting(composer, size=size) as host:
        host.rooms = []
        host.chat = make_chat_parts(composer, clock, host.rooms)
        await ask(host, request)
        if not just_opened:
            clock.pass_guard()
        yield host
