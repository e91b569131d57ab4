"""A call's stderr, log messages and frames: whose they are, masked, and bounded."""

import asyncio
import json
import random
import sys

import pytest

from tests.support.environment import KEY
from tests.support.waiting import until
from tests.toolsets.harness import SUPPORT
from tests.toolsets.mcp.unruly import run, select, start
from toolchat.config.schema import McpServer
from toolchat.core.errors import CallError
from toolchat.toolsets.mcp import stdio, traffic
from toolchat.toolsets.mcp.printed import PrintedStream
from toolchat.toolsets.mcp.traffic import ServerTraffic
from toolchat.util.masking import MASK


@pytest.fixture
async def unruly(tools):
    await start(tools)
    return tools


async def capture(tools, code):
    lines = []
    await run(tools, code, lines)
    return lines


def count_omitted(lines):
    return sum(int(text.split()[0].replace(",", "")) for text in select(lines, "omitted"))


async def test_a_call_has_its_own_request_and_response(unruly):
    request, response = await capture(unruly, "")

    assert (request.kind, json.loads(request.text)["method"]) == ("sent", "tools/call")
    assert json.loads(response.text)["result"] == {"content": [{"type": "text", "text": "done"}]}


async def test_stderr_written_just_before_the_response_is_with_its_call(unruly):
    for number in range(30):
        lines = await capture(unruly, f"os.write(2, b'whole {number}\\r\\nunfinished {number}')")

        assert select(lines, "stderr") == [f"whole {number}", f"unfinished {number}"]


async def test_an_old_server_is_asked_for_its_log_messages(unruly):
    lines = await capture(unruly, "log(seen['logging/setLevel'])")

    assert select(lines, "log") == ['info db: {"level": "debug"}']


async def test_a_new_server_is_asked_for_its_log_messages(tools):
    entry = McpServer(command=sys.executable, args=["-P", str(SUPPORT / "mcp_server.py")])
    tools.servers = {"small": entry}
    await tools.load()
    lines = []

    await tools.run(await tools.validate("small.add", a=1), show_traffic=lines.extend)

    assert tools.namespace("small").protocol == "stdio, 2026-07-28"
    assert select(lines, "log") == ["debug: adding"]


async def test_a_servers_question_and_its_answer_are_with_the_call(unruly):
    lines = await capture(unruly, "ask('roots/list')")

    assert [line.kind for line in lines] == ["sent", "received", "sent", "received"]


async def test_overlapping_calls_each_get_their_own_frames(unruly):
    first_lines = []
    second_lines = []
    hold = "seen['held'] = request; text = None"
    first = asyncio.create_task(run(unruly, hold, first_lines))
    await until(lambda: first_lines)
    release = """
token = seen['held']['params']['_meta']['progressToken']
send(method='notifications/progress', params={'progressToken': token, 'progress': 1})
reply(seen['held'], 'late')
"""

    await run(unruly, release, second_lines)
    await first

    assert ["progress" in text for text in select(first_lines, "received")] == [True, False]
    assert '"late"' in first_lines[-1].text
    assert [line.kind for line in second_lines] == ["sent", "received"]


async def test_the_late_reply_to_a_cancelled_call_is_not_with_the_next(unruly):
    lines = []
    call = asyncio.create_task(run(unruly, "seen['held'] = request; text = None", lines))
    await until(lambda: lines)
    call.cancel()
    await asyncio.wait([call])

    lines = await capture(unruly, "reply(seen['held'], 'late')")

    assert [line.kind for line in lines] == ["sent", "received"]


async def test_a_cancelled_call_keeps_its_lines(unruly):
    lines = []
    code = "print('working', file=sys.stderr); text = None"
    call = asyncio.create_task(run(unruly, code, lines))
    await until(lambda: select(lines, "stderr"))

    call.cancel()
    await asyncio.wait([call])

    assert "notifications/cancelled" in lines[-1].text


async def test_the_server_keeps_its_start_and_its_calls(unruly):
    await run(unruly, "")

    sent = select(unruly.catalog.toolset("unruly").traffic, "sent")

    assert json.loads(sent[0])["method"] == "server/discover"
    assert json.loads(sent[-1])["method"] == "tools/call"


async def test_a_key_is_masked_in_every_kind_of_line(unruly):
    lines = await capture(
        unruly, f"text = {KEY!r}; log(text); print(text); print(text, file=sys.stderr)"
    )

    assert {line.kind for line in lines if MASK in line.text} == {
        "sent",
        "received",
        "log",
        "stdout",
        "stderr",
    }
    assert KEY not in str(lines)


async def test_a_key_is_masked_wherever_chunks_and_cuts_fall(environment):
    chance = random.Random(16)
    two_line_key = "first-half-of-it\nsecond-half-of-it"
    environment.masker.add(two_line_key)
    record = ServerTraffic(environment.masker)
    stream = PrintedStream("stderr", record, environment.masker)
    for padding in range(traffic.MAX_LINE_CHARS - len(KEY), traffic.MAX_LINE_CHARS):
        data = f"{'é' * padding}{KEY}\n{two_line_key}\n".encode()
        record.add("log", "é" * padding + KEY + " and more", [])
        while data:
            size = chance.randint(1, 9 if len(data) < 100 else len(data) - 99)
            stream.feed(data[:size])
            data = data[size:]

    text = str(record.read())

    assert KEY[:4] not in text
    assert "half" not in text
    assert "\ufffd" not in text


@pytest.mark.parametrize(
    ("kind", "flood"),
    [
        ("stderr", "sys.stderr.write(''.join(f'line {n}\\n' for n in range(5000)))"),
        ("stdout", "sys.stdout.write(''.join(f'line {n}\\n' for n in range(5000)))"),
        ("log", "for n in range(5000): log(f'line {n}')"),
    ],
)
async def test_a_flood_keeps_its_start_and_end_and_the_calls_frames(unruly, kind, flood):
    lines = await capture(unruly, flood)

    kept = select(lines, kind)
    assert len(kept) <= traffic.MAX_FIRST_LINES + traffic.MAX_LAST_LINES
    assert len(kept) + count_omitted(lines) == 5000
    assert kept[0].endswith("line 0")
    assert kept[-1].endswith("line 4999")
    assert len(select(lines, "sent")) == len(select(lines, "received")) == 1


async def test_a_flood_while_idle_leaves_the_server_its_frames(environment):
    record = ServerTraffic(environment.masker)
    record.add("sent", "initialize", [], is_exchange=True)

    for _ in range(10):
        record.add_printed("stderr", ["noise"] * 1_000)

    lines = record.read()
    assert lines[0].text == "initialize"
    assert len(select(lines, "stderr")) == traffic.MAX_SERVER_LINES
    assert count_omitted(lines) == 10_000 - traffic.MAX_SERVER_LINES


async def test_a_server_that_floods_in_every_call_gets_only_the_ends_kept(environment):
    record = ServerTraffic(environment.masker)
    for _ in range(30):
        lines = []
        with record.capture(lines.extend):
            record.add_printed("stderr", ["x" * 1000] * 100)

    assert len(select(lines, "stderr")) == traffic.MAX_LAST_LINES


async def test_long_lines_and_frames_are_cut(unruly):
    lines = await capture(unruly, "text = 'x' * 3_000_000; print(text, file=sys.stderr)")

    assert [line.text[-6:] for line in lines[1:]] == [" [cut]", " [cut]"]
    assert max(len(line.text) for line in lines) < traffic.MAX_FRAME_CHARS + 10


async def test_an_endless_line_on_stdout_ends_the_server(unruly, monkeypatch):
    monkeypatch.setattr(stdio, "MAX_MESSAGE_BYTES", 1_000_000)

    with pytest.raises(CallError, match="a line of more than"):
        await run(unruly, "for _ in range(5): os.write(1, b'x' * 1_000_000)")

    assert await run(unruly, "") == "done"
