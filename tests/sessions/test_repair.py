"""A stored record that cannot be read costs only itself."""

import json

import pytest

from tests.sessions.scripts import (
    WORKSPACE,
    ignore,
    of_type,
    play_turn,
    query,
    read_events,
    send_request,
    store_turn,
    stored_kinds,
)
from tests.support.server import answer, asking
from toolchat.core import events as ev
from toolchat.core.errors import ToolchatError
from toolchat.core.history import Round, UserMessage
from toolchat.sessions.repair import LOST_MESSAGE, LOST_RESULT
from toolchat.ui.chat.transcript import Transcript

DAMAGE = [
    "kind = 'unheard_of'",
    "kind = x'ff00'",
    "data = substr(data, 1, 9)",
    "data = '[]'",
    "data = 7",
    "data = x'00'",
    "data = CAST(x'7bff' AS TEXT)",
    """data = '{"text": 1, "call": [], "calls": 3, "body": 2, "chunks": 1, "outcome": 0}'""",
]
IMAGES = [{"media_type": None, "base64": "AA=="}, {"media_type": "image/png", "base64": "AA=="}]


@pytest.fixture
async def info(library):
    log = library.new_log(WORKSPACE, ignore)
    play_turn(log, "first", "result a", "result b", reply="One.")
    play_turn(log, "second", "result c", reply="Two.")
    await log.close()
    return await library.find(log.id)


def damage_first(library, kind, change="data = '{'"):
    first = f"SELECT min(id) FROM events WHERE kind = '{kind}'"
    query(library, f"UPDATE events SET {change} WHERE id = ({first})")


async def resume(library, session_id):
    log, _ = await library.open_log(session_id, ignore)
    await log.close()
    return log.history


def rounds(history):
    return [entry for entry in history.entries if isinstance(entry, Round)]


def results(history):
    return [result.shown for entry in rounds(history) for result in entry.results.values()]


@pytest.mark.parametrize("change", DAMAGE)
async def test_any_one_record_can_be_lost(library, info, change):
    kinds = stored_kinds(library)
    query(library, "CREATE TABLE sound AS SELECT * FROM events")

    for row in range(1, len(kinds) + 1):
        query(library, "DELETE FROM events")
        query(library, "DELETE FROM words")
        query(library, "INSERT INTO events SELECT * FROM sound")
        query(library, f"UPDATE events SET {change} WHERE id = {row}")

        assert "could not be read" in await library.export(info, "json")
        for export_format in ("text", "markdown", "html"):
            exported = await library.export(info, export_format)
            # These hold no raw streams.
            assert "could not be read" in exported or kinds[row - 1] == "stream_received"
        Transcript(timed.event for timed in await library.read_replay(info.id))
        await library.read_recent_messages(WORKSPACE)
        for session in (await library.fork(info), info):
            history = await resume(library, session.id)
            ended = of_type(await read_events(library, session.id), ev.CallEnded)
            assert sorted(each.call for each in ended) == [1, 2, 3], row
            assert len(results(history)) == 3, row
            assert len([each for each in results(history) if each != LOST_RESULT]) >= 2, row
            assert isinstance(history.entries[0], UserMessage), row


async def test_an_image_with_no_media_type_costs_only_that_image(library, info):
    change = f"data = json_set(data, '$.media', json('{json.dumps(IMAGES)}'))"
    damage_first(library, "call_ended", change)

    ended = (await resume(library, info.id)).results[1]

    assert ended == ev.CallEnded(1, "done", "result a", media=[ev.Media("image/png", "AA==")])
    assert "could not be read (media)" in await library.export(info, "text")


async def test_a_lost_result_is_of_unknown_outcome(library, info):
    damage_first(library, "call_ended")

    history = await resume(library, info.id)

    assert history.results[1] == ev.CallEnded(1, "unknown", LOST_RESULT)


async def test_a_lost_message_keeps_its_place(library, info):
    damage_first(library, "turn_started")

    assert (await resume(library, info.id)).entries[0] == UserMessage(LOST_MESSAGE)


@pytest.mark.parametrize("change", ["data = '{'", "data = json_set(data, '$.calls[0].id', 1)"])
async def test_the_calls_of_a_damaged_reply_are_restored(library, info, change):
    damage_first(library, "reply_ended", change)

    calls = rounds(await resume(library, info.id))[0].reply.calls

    assert sorted(call.arguments for call in calls) == [
        '{"text": "result a"}',
        '{"text": "result b"}',
    ]


async def test_a_request_that_builds_on_a_lost_one_is_not_made_up(library, info):
    damage_first(library, "request_sent")

    trace = await library.read_trace(info.id)

    with pytest.raises(ToolchatError, match="cannot be rebuilt"):
        trace.body(trace.requests[1])
    assert "cannot be rebuilt" in trace.changes(trace.requests[1]).verdict


async def test_requests_after_a_resume_are_exact_again(library, info):
    damage_first(library, "request_sent")
    log, _ = await library.open_log(info.id, ignore)

    sent = send_request(log)

    trace = await library.read_trace(info.id)
    assert trace.body(trace.requests[-1]) == sent


async def test_the_export_of_a_damaged_session_imports(library, info, tmp_path):
    damage_first(library, "request_sent")
    path = await library.export_to_file(info, tmp_path, "session.json")

    imported = await library.import_file(path, WORKSPACE)

    assert results(await resume(library, imported.id)) == ["result a", "result b", "result c"]


async def test_reading_leaves_a_bad_record_as_it_is(library, info):
    damage_first(library, "call_ended")
    before = query(library, "SELECT * FROM events")

    await resume(library, info.id)

    assert query(library, "SELECT * FROM events") == before


@pytest.mark.parametrize("value", ["'soon'", "x'ff'", "1e999", "CAST(x'ff' AS TEXT)"])
async def test_a_value_of_the_wrong_type_does_not_hide_the_list(library, info, value):
    changes = [f"{name} = {value}" for name in ("updated", "title", "model", "calls", "tokens")]
    query(library, f"UPDATE sessions SET {', '.join(changes)}")
    query(library, f"UPDATE events SET at = {value} WHERE id = 2")
    await store_turn(library, "another")

    listed = await library.list_sessions()

    assert len({each.date + each.title for each in listed}) == 2
    assert await library.read_replay(info.id)


def test_a_resumed_run_says_what_was_lost_and_answers_every_call(world, library):
    world.server.play(asking(("no.such", {})), answer("ok"), answer("still here"))
    world.cli("run", "first", "--no-builtin", *world.on_mock)
    damage_first(library, "call_ended")

    done = world.cli("run", "second", "--continue", "--no-builtin", *world.on_mock)

    assert "1 record of this session could not be read" in done.stderr
    assert world.server.results == [LOST_RESULT]
