"""The later calls of a batch in the approval dialog, and which of them count as seen."""

import asyncio
from dataclasses import replace

import pytest

from tests.ui.dialogs.requests import ask, asking, make_request, wait_until_drawn, with_later
from toolchat.core.approval import Approve, Deny, Verdict
from toolchat.sdk.api import Preview
from toolchat.ui.dialogs.approval import ApprovalDialog
from toolchat.ui.dialogs.approval.later import LaterList

FIRST = make_request()
SHORT = make_request({"to": "bob"}, number=2)
WIDE = make_request({"to": "x" * 100}, number=3)
LONG = make_request({"body": "same\n" * 30}, number=4)


async def approve_seen(host, clock):
    """Return the numbers of the calls that F8 approves."""
    await host.pilot.pause()
    clock.pass_guard()
    await host.press("f8")
    return [
        request.number for answer in host.results for request in (answer.request, *answer.later)
    ]


async def test_the_title_counts_the_batch_and_the_rest_are_listed(clock):
    async with asking(clock, replace(with_later(FIRST, SHORT, WIDE), position=2)) as host:
        assert "Approve lab.send? · call 1 · 2 of 4" in host.text
        assert '2 lab.send  to="bob"' in host.text


async def test_a_call_that_fits_its_line_is_seen_there_and_no_other(clock):
    request = with_later(FIRST, SHORT, WIDE)
    async with asking(clock, request) as host:
        await host.see("Approve the 2 calls that you have seen: 1, 2")
        await approve_seen(host, clock)
        assert await host.result() == Approve(request, later=(SHORT,))


@pytest.mark.parametrize(
    "later",
    [
        replace(SHORT, preview=Preview("It drops 3,000 rows")),
        replace(SHORT, preview=Preview("-3,000 rows", language="diff", note="Migrates")),
        replace(SHORT, preview=Preview("", note="n" * 80)),
        replace(SHORT, verdict=Verdict("ask", "it repeats an irreversible call")),
        replace(SHORT, verdict=replace(SHORT.verdict, sensitive=True)),
        make_request(number=2, aliases={"/shop/a": "b"}),
        make_request({"to": "bob", "body": "x" * 500}, number=2),
    ],
    ids=["preview", "a plugin's diff", "note", "reason", "secret", "link", "long"],
)
async def test_a_call_with_more_to_say_than_its_line_is_seen_only_on_its_page(clock, later):
    async with asking(clock, with_later(FIRST, later), size=(80, 30)) as host:
        assert await approve_seen(host, clock) == []
        await host.press("right")
        assert await approve_seen(host, clock) == [1, 2]


async def test_a_line_that_is_out_of_sight_is_not_seen(clock):
    later = [make_request({"to": number}, number=number) for number in range(2, 30)]
    async with asking(clock, with_later(FIRST, *later)) as host:
        listed = [row for row in host.rows if "lab.send  to=" in row]
        assert len(await approve_seen(host, clock)) == 1 + len(listed) < 20


@pytest.mark.parametrize("first", [FIRST, replace(LONG, number=1)], ids=["short", "long"])
async def test_the_calls_that_have_no_room_are_counted(clock, first):
    later = [make_request({"to": number}, number=number) for number in range(2, 30)]
    async with asking(clock, with_later(first, *later)) as host:
        listed = [row for row in host.rows if "lab.send  to=" in row]
        assert listed
        assert f"+{len(later) - len(listed)} more" in host.text


async def test_a_line_says_that_its_call_is_irreversible(clock):
    spec = replace(SHORT.call.spec, effect="write")
    write = replace(SHORT, number=3, call=replace(SHORT.call, spec=spec))
    async with asking(clock, with_later(FIRST, SHORT, write)) as host:
        listed = [row for row in host.rows if "lab.send  to=" in row]
        assert ["irreversible" in row for row in listed] == [True, False]
        assert " more" not in host.text


async def test_a_call_that_the_mark_cuts_is_not_seen(clock):
    async with asking(clock, with_later(FIRST, make_request({"to": "x" * 40}, number=2))) as host:
        assert await approve_seen(host, clock) == []


async def test_a_long_call_is_seen_only_once_every_row_has_been_drawn(clock):
    async with asking(clock, with_later(FIRST, LONG)) as host:
        await host.press("right")
        await host.press("end")
        assert await approve_seen(host, clock) == []
        for _ in range(4):
            await host.press("pageup")
        assert await approve_seen(host, clock) == [1, 4]


async def test_rows_that_pass_between_two_frames_are_not_seen(clock):
    async with asking(clock, with_later(FIRST, LONG)) as host:
        await host.press("right")
        for _ in range(5):
            host.app.screen._box.call_view.action_page(1)
        assert await approve_seen(host, clock) == []


async def test_the_waiting_call_must_be_seen_too(clock):
    async with asking(clock, with_later(replace(LONG, number=1), SHORT)) as host:
        assert "f8 approves those seen to the end" in host.text
        assert await approve_seen(host, clock) == []


async def test_an_edited_call_must_be_seen_anew(clock):
    async with asking(clock, with_later(FIRST, SHORT)) as host:
        await host.press("f2")
        host.app.focused.replace_all("line\n" * 40)
        await host.press("ctrl+s")
        await wait_until_drawn(host)
        assert await approve_seen(host, clock) == []


async def test_a_call_that_was_drawn_this_instant_is_not_approved(clock):
    async with asking(clock, with_later(FIRST, SHORT, WIDE)) as host:
        await host.press("left")
        await host.see("the 3 calls")
        await host.press("f8")
        assert host.results == []


async def test_a_call_that_the_offer_does_not_name_yet_is_not_approved(clock):
    async with asking(clock, with_later(FIRST, SHORT, WIDE)) as host:
        await host.see("the 2 calls")
        clock.pass_guard()
        dialog = host.app.screen
        dialog._box.later_list.mark_seen(dialog._batch.later[1])

        dialog.action_approve_seen()

        assert (await host.result()).later == (SHORT,)


async def test_a_short_edit_of_a_file_is_seen_on_its_line(clock):
    preview = Preview("@@ -1 +1 @@\n-a\n+b", language="diff", note="Changes f")
    edit = make_request({"old": "a", "new": "b"}, number=2, tool="fs.edit", preview=preview)
    async with asking(clock, with_later(FIRST, edit)) as host:
        assert await approve_seen(host, clock) == [1, 2]


async def test_a_call_that_must_wait_says_why_and_is_never_seen(clock):
    async with asking(clock, with_later(FIRST, SHORT, problems=[2])) as host:
        await host.press("right")
        await host.see("it asks later, since call 1 changes its file first")
        assert await approve_seen(host, clock) == []


@pytest.mark.parametrize("key", ["ctrl+y", "f6"])
async def test_a_call_that_is_not_on_the_screen_is_not_approved(clock, key):
    async with asking(clock, with_later(FIRST, WIDE)) as host:
        await host.press("right")
        await host.see("Coming up: lab.send · call 3 · 2 of 2")
        await host.press(key)
        await host.see("Approve lab.send?")
        assert host.results == []


async def test_escape_denies_the_waiting_call_from_any_page(clock):
    async with asking(clock, with_later(FIRST, WIDE)) as host:
        await host.press("right")
        await host.see("Deny call 1")
        await host.press("escape")
        assert await host.result() == Deny()


async def test_a_click_on_a_line_shows_its_call(clock):
    async with asking(clock, with_later(FIRST, SHORT, WIDE)) as host:
        await host.pilot.click(LaterList, offset=(5, 1))
        await host.see("Coming up: lab.send · call 3")


@pytest.mark.parametrize("keys", [[], ["f5"]], ids=["at the bottom", "zoomed"])
async def test_the_offer_does_not_cover_the_row_that_completed_it(clock, keys):
    first = make_request({"body": "same\n" * 30 + "last"})
    async with asking(clock, with_later(first, SHORT)) as host:
        await host.press(*keys)
        while "the 2 calls" not in host.text:
            await host.press("down")
        assert "last" in host.text


@pytest.mark.parametrize("commands", [[], ["ls"]], ids=["any tool", "a command"])
async def test_a_note_stays_on_its_line_once_that_has_been_seen(clock, commands):
    noted = make_request(number=2, preview=Preview("", note="Drops 3,000 rows"), commands=commands)
    async with asking(clock, with_later(FIRST, noted, replace(noted, number=3))) as host:
        await host.see("the 3 calls")
        await host.pilot.pause()
        assert host.text.count("Drops 3,000 rows") == 2


async def test_a_note_on_what_a_call_does_is_shown_for_each_call(clock):
    preview = Preview("", note="Charges $500")
    request = with_later(replace(FIRST, preview=preview), replace(SHORT, preview=preview))
    async with asking(clock, request) as host:
        await host.see('to="bob" · Charges $500')


async def test_a_note_that_several_commands_share_need_be_seen_only_once(clock):
    noted = make_request(number=2, preview=Preview("", note="n" * 80), commands=["ls"])
    async with asking(clock, with_later(FIRST, noted, replace(noted, number=3))) as host:
        await host.press("right")
        await host.see("the 3 calls")


async def test_on_a_tiny_screen_the_list_gives_way_to_the_call(clock):
    async with asking(clock, with_later(FIRST, SHORT, WIDE), size=(80, 7)) as host:
        assert '"ada"' in host.text
        assert await approve_seen(host, clock) == []


async def test_a_held_f8_does_not_approve_the_next_batch(clock):
    async with asking(clock, with_later(FIRST, SHORT)) as host:
        await host.press("f8")
        await ask(host, with_later(FIRST, SHORT))
        clock.advance(0.5)
        await host.press("f8")
        assert len(host.results) == 1


async def test_a_line_that_is_covered_by_the_form_is_not_seen(clock):
    is_ready = asyncio.Event()

    async def list_later():
        await is_ready.wait()
        return await with_later(FIRST, SHORT).list_later()

    async with asking(clock, FIRST) as host:
        dialog = ApprovalDialog(replace(FIRST, list_later=list_later), host.chat)
        await host.open(dialog)
        await host.press("f2")
        is_ready.set()
        await host.app.workers.wait_for_complete()
        await host.pilot.pause()
        assert not dialog._batch.later[0].is_seen
