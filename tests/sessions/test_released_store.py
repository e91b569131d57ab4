"""Every release must read the store and the export that 0.1.0 wrote."""

import json
import shutil
from pathlib import Path

import pytest

from tests.sessions.scripts import (
    WORKSPACE,
    count_rows,
    ignore,
    of_type,
    play_turn,
    query,
    read_events,
    stored_kinds,
)
from toolchat.core import events as ev
from toolchat.sessions import database
from toolchat.util.text import to_json

RELEASE = Path(__file__).parent.parent / "fixtures" / "release-0.1.0"
EXPORTED_ID = "76254cb83277"
KILLED_ID = "9e4d9ab3abe1"

# Events have gained these fields since the release, and an old event has their defaults.
ADDED_FIELDS = {
    "turn_started": {"prompt": ""},
    "reply_ended": {"paused": False, "is_quoted": False},
    "request_sent": {"sender": "toolchat"},
    "call_ready": {"mends": [], "schema_mends": []},
    "note_added": {"media": [], "attachment": "", "role": "user"},
    "call_running": {"diff": "", "hinted_effect": None},
    "call_ended": {
        "outcome": "",
        "limit": None,
        "mends": [],
        "schema_mends": [],
        "faults": [],
        "definition": "",
        "traffic": [],
        "did_not_run": False,
        "answered_by": "tool",
        "room": 0,
    },
    "turn_ended": {"limit": None, "is_check": False},
}


@pytest.fixture(autouse=True)
def released_store(environment):
    shutil.copy(RELEASE / "sessions.sqlite3", environment.folders.ensure_data())


def read_fixture(name):
    return (RELEASE / name).read_text(encoding="utf-8")


@pytest.mark.parametrize("later_formats", [[], [["CREATE TABLE later (x)"]]])
async def test_a_store_in_format_1_opens_whole(library, monkeypatch, later_formats):
    monkeypatch.setattr(database, "MIGRATIONS", database.MIGRATIONS + later_formats)

    records = []
    for info in await library.list_sessions():
        records += await library.read_records(info.id)

    # The killed session is read with two results and the end of its turn added.
    assert len(records) == 171 + 3
    assert count_rows(library, "changes") == 2
    assert count_rows(library, "notes") == 1
    assert query(library, "PRAGMA user_version") == [(len(database.MIGRATIONS),)]


def test_the_store_holds_every_kind_of_event_in_the_release(library):
    kinds = set(stored_kinds(library))

    assert len(kinds) == 14
    assert kinds <= {event_type.kind for event_type in ev.STORED_EVENTS}


async def test_the_list_is_as_it_was_printed(library):
    listed = to_json(await library.list_sessions(), indent=1)

    assert listed + "\n" == read_fixture("sessions.json")


def add_new_fields(event):
    event.update(ADDED_FIELDS.get(event["type"], {}))
    calls = [event["call"]] if event["type"] == "call_typed" else event.get("calls", [])
    for call in calls:
        call.update(written_as="", was_in_code=False, is_literal=False)
    if event.get("usage"):
        event["usage"].update(cache_written=0)


async def test_the_export_is_as_it_was_printed_but_for_new_fields_of_events(library):
    expected = json.loads(read_fixture("export.json"))
    assert to_json(expected, indent=1) + "\n" == read_fixture("export.json")
    for event in expected["events"]:
        add_new_fields(event)

    exported = await library.export(await library.find(EXPORTED_ID), "json")

    assert exported == to_json(expected, indent=1)


async def test_the_export_imports_as_the_session_that_it_came_from(library):
    imported = await library.import_file(RELEASE / "export.json", WORKSPACE)

    assert await library.read_records(imported.id) == await library.read_records(EXPORTED_ID)


async def test_the_search_index_still_answers(library):
    found = await library.list_sessions(search="ZOË receipt")

    assert [info.id for info in found] == [EXPORTED_ID]


async def test_every_request_is_rebuilt_with_its_model(library):
    for info in await library.list_sessions():
        trace = await library.read_trace(info.id)
        for request in trace.requests:
            assert json.loads(trace.body(request))["model"] == request.sent.model


async def test_every_reply_is_replayed_from_its_stream(library):
    for info in await library.list_sessions():
        events = [timed.event for timed in await library.read_replay(info.id)]
        streamed = "".join(delta.text for delta in of_type(events, ev.TextDelta))
        assert streamed == "".join(reply.text for reply in of_type(events, ev.ReplyEnded))


async def test_the_killed_session_is_recovered(library):
    log, _ = await library.open_log(KILLED_ID, ignore)

    assert [ended.state for ended in log.history.results.values()] == ["unknown", "cancelled"]


async def test_a_session_can_be_continued(library):
    before = await read_events(library, EXPORTED_ID)
    log, _ = await library.open_log(EXPORTED_ID, ignore)
    play_turn(log, "next", "one more")
    await log.close()

    after = await read_events(library, EXPORTED_ID)
    assert after[: len(before)] == before
    assert of_type(after, ev.CallEnded)[-1] == ev.CallEnded(11, "done", "one more")
