"""What the model is told when the user has edited its call."""

import json
import random
import re

import pytest

from toolchat.core.approval import Approve, without_edit_note

LONG = "".join(f"    line {n}\r\n" for n in range(300))


def editing_to(arguments):
    async def edit(request):
        return Approve(await request.revise(json.dumps(arguments)))

    return edit


async def run_edited(open_gate, written, edited):
    [result] = await open_gate(editing_to(edited)).reply(("stub.send", written))
    return result


def apply_diff(text, diff):
    lines = text.split("\n")
    patched = []
    position = 0
    for line in diff.split("\n"):
        hunk = re.match(r"@@ -(\d+)", line)
        if hunk:
            start = int(hunk[1]) - 1
            patched += lines[position:start]
            position = start
            continue
        if line[0] != "+":
            assert lines[position] == line[1:]
            position += 1
        if line[0] != "-":
            patched.append(line[1:])
    return "\n".join(patched + lines[position:])


@pytest.mark.parametrize(
    ("written", "edited", "told"),
    [
        ({"a": 1, "b": "x"}, {"a": 1, "b": "if x:\n\t  y\r\n"}, r'b is now "if x:\n\t  y\r\n"'),
        ({"a": 1}, {"a": True}, "a is now true"),
        ({"a": 1}, {"b\n": None}, r'a is left out; "b\n" is now null'),
    ],
)
async def test_only_what_changed_is_told_and_exactly(open_gate, written, edited, told):
    result = await run_edited(open_gate, written, edited)

    assert result == f"ok\n[The user edited the arguments: {told}]"


async def test_an_edit_that_was_taken_back_is_not_told(open_gate):
    assert await run_edited(open_gate, {"a": 1}, {"a": 1}) == "ok"


@pytest.mark.parametrize("seed", range(8))
async def test_a_long_text_is_told_as_a_diff_that_gives_it_back(open_gate, seed):
    chance = random.Random(seed)
    edited = LONG[: -chance.randrange(1, 4)]
    for _ in range(3):
        at = chance.randrange(len(edited))
        edited = edited[:at] + chance.choice(["\n", "\t", "\r", '"', "é"]) + edited[at + 2 :]

    result = await run_edited(open_gate, {"body": LONG}, {"body": edited})

    diff = json.loads(result.partition("with this diff applied: ")[2].removesuffix("]"))
    assert apply_diff(LONG, diff) == edited


async def test_a_cut_result_and_its_note_leave_each_other_whole(open_gate):
    text = "start" + "x" * 9000 + "end"

    result = await run_edited(open_gate, {"text": text}, {"text": text, "to": "g" * 3000})

    assert without_edit_note(result).startswith("start")
    assert without_edit_note(result).endswith("end")
    assert result.endswith(f'to is now "{"g" * 3000}"]')


async def test_a_value_too_long_to_tell_can_be_read_where_the_note_says(open_gate):
    harness = open_gate(editing_to({"body": "b" * 5000, "to": "grace"}))

    [result] = await harness.reply(("stub.send", {"body": "a", "to": "ada"}))

    assert result == (
        'ok\n[The user edited the arguments: to is now "grace"; the change to body is too long '
        "to tell here, so read it with result_read(call=1, offset=3)]"
    )
    rest = harness.session.history.results[1].result[3:]
    assert rest.startswith(f'[The user edited the arguments: body is now "{"b" * 5000}"')


async def test_the_edit_is_told_when_the_call_is_held_back(world, open_gate):
    async def edit_then_touch(request):
        revised = await request.revise('{"path": "other"}')
        world.write("other", "mine")
        return Approve(revised)

    [result] = await open_gate(edit_then_touch).reply(("stub.write", {"path": "note"}))

    assert result.startswith("[error] not run")
    assert result.endswith('path is now "other"]')


async def test_a_key_in_an_edit_is_masked(open_gate):
    harness = open_gate(editing_to({"to": "sk-0123456789abcdef"}))
    harness.gate.masker.add("sk-0123456789abcdef")

    [result] = await harness.reply(("stub.send", {}))

    assert result.endswith('to is now "[masked key]"]')


def test_a_result_with_no_note_stays_whole():
    assert without_edit_note("one\ntwo") == "one\ntwo"
