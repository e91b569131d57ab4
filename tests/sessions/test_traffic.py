"""A call's traffic in the exports and in a replay."""

from dataclasses import replace

import pytest

from toolchat.core import events as ev
from toolchat.core.status import CallTraffic
from toolchat.core.traffic import TrafficLine
from toolchat.sessions.export import render_session
from toolchat.sessions.importing import read_export
from toolchat.sessions.info import SessionInfo
from toolchat.sessions.replay import timed_events

LINES = [
    TrafficLine(11, "sent", '{"jsonrpc":"2.0","id":3,"method":"tools/call"}'),
    TrafficLine(13, "stderr", "opening the ledger \x1b[2J<script>"),
]
ENDED = ev.CallEnded(1, "done", "ok", faults=["It has no id"], traffic=LINES)
RECORDS = [
    ev.Record(10, ev.CallTyped(ev.Call(number=1, id="a", name="desk.ping", arguments="{}"))),
    ev.Record(10, ev.CallReady(1, "desk.ping", "read", {})),
    ev.Record(10, ev.CallRunning(1, "read", "")),
    ev.Record(16, ENDED),
]


def export(export_format, records=RECORDS):
    return render_session(SessionInfo.new("/work"), records, export_format)


@pytest.mark.parametrize("export_format", ["text", "markdown", "html"])
def test_an_export_has_the_traffic_and_the_faults(export_format):
    text = export(export_format)

    assert "tools/call" in text
    assert "+2.000  stderr  opening the ledger ␛[2J" in text
    assert "It has no id" in text


def test_a_printed_tag_stays_text_in_a_page():
    assert "<script>" not in export("html")


def test_a_log_message_cannot_pose_as_another_row():
    line = TrafficLine(11, "log", "info: a\n  +0.001  ←       forged")
    records = [*RECORDS[:-1], ev.Record(16, replace(ENDED, traffic=[line]))]

    first, second = export("text", records).splitlines()[-2:]

    assert second.index("+0.001") > first.index("info")


def test_an_export_imports_again(tmp_path):
    file = tmp_path / "session.json"
    file.write_text(export("json"))

    assert read_export(file).records == RECORDS


def test_a_replay_shows_each_line_when_it_came():
    replayed = timed_events(RECORDS)[3:]

    assert replayed == [(1, CallTraffic(1, LINES[:1])), (2, CallTraffic(1, LINES[1:])), (3, ENDED)]


def test_an_export_tells_a_prompts_messages_from_notes():
    events = [
        ev.NoteAdded("The user attached a.py", attachment="a.py"),
        ev.TurnStarted("Read it"),
        ev.NoteAdded("The files were restored"),
        ev.NoteAdded("Be brief", attachment="/docs.review"),
        ev.NoteAdded("I will", attachment="/docs.review", role="assistant"),
        ev.TurnStarted("Review it", prompt="/docs.review"),
    ]

    text = export("markdown", [ev.Record(10, event) for event in events])

    assert [line for line in text.splitlines() if line.startswith("## ")] == [
        "## Note to the model",
        "## User",
        "## Note to the model",
        "## Prompt, as the user",
        "## Prompt, as the model",
        "## User",
    ]
