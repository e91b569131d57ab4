"""Listing, searching, finding, renaming and deleting."""

from dataclasses import replace
from pathlib import Path

import pytest

from tests.sessions.scripts import (
    WORKSPACE,
    count_rows,
    make_call,
    play_turn,
    query,
    store_events,
    store_turn,
    stored_text,
)
from toolchat.core import events as ev
from toolchat.core.errors import SessionBusyError, ToolchatError


async def test_the_newest_session_is_listed_first(library):
    first = await store_turn(library)
    second = await store_turn(library)

    assert await library.list_sessions() == [second, first]


async def test_a_list_can_keep_to_a_workspace_whose_name_is_not_utf8(library):
    workspace = Path("/caf\udce9")
    here = await store_turn(library, workspace=workspace)
    await store_turn(library)

    assert await library.list_sessions(workspace) == [here]
    assert await library.list_sessions(workspace, "go") == [here]


async def test_the_totals_follow_the_events(library):
    info = await store_events(
        library,
        ev.TurnStarted("The first\nmessage"),
        ev.ReplyEnded(usage=ev.Usage(input=10, output=2, cost=0.25)),
        ev.CallEnded(1, "done", ""),
        ev.CallEnded(2, "invalid", ""),
        ev.TurnEnded("failed"),
        ev.TurnStarted("The second"),
        ev.ReplyEnded(usage=ev.Usage(input=5)),
    )

    assert info == replace(info, title="The first message", calls=2, failures=2, tokens=17)
    assert info.cost == 0.25


@pytest.mark.parametrize("search", ["STRASSE", "東京", "В", "lab.echo go", "renamed", "go\0done"])
async def test_a_search_finds_words_in_any_script(library, search):
    info = await store_turn(library, "go", "Straße в 東京")
    await library.rename(info.id, "Renamed")

    assert [each.id for each in await library.list_sessions(search=search)] == [info.id]


@pytest.mark.parametrize("search", ["absent", "go absent", '" OR (', "%", "NEAR*"])
async def test_a_search_has_no_operators_and_needs_every_word(library, search):
    await store_turn(library, "go", "Straße в 東京")

    assert await library.list_sessions(search=search) == []


@pytest.mark.parametrize(
    "event",
    [
        ev.NoteAdded("東京都"),
        ev.CallTyped(make_call(1, city="東京都")),
        ev.CallDecided(1, approved=True, by="the user", edited={"city": "東京都"}),
        ev.CallEnded(1, "done", shown="cut", whole="東京都"),
    ],
)
async def test_what_a_search_looks_in(library, event):
    info = await store_events(library, event)

    assert await library.list_sessions(search="東京都") == [info]


async def test_a_session_is_found_by_the_start_of_its_id(library):
    info = await store_turn(library)

    assert await library.find(f" {info.id[:5].upper()} ") == info


@pytest.mark.parametrize(
    ("prefix", "told"),
    [("ab", "Several sessions start with 'ab'"), ("z", "no session 'z'"), ("", "no session ''")],
)
async def test_a_prefix_must_name_one_session(library, prefix, told):
    await library.open()
    query(
        library,
        "INSERT INTO sessions (id, workspace, parent, created, updated) "
        "VALUES ('ab1', '', '', 0, 0), ('ab2', '', '', 0, 0)",
    )

    with pytest.raises(ToolchatError, match=told):
        await library.find(prefix)


async def test_the_latest_session_is_not_one_of_typed_calls(library):
    chat = await store_turn(library)
    await store_events(library, ev.CallTyped(make_call(1)), ev.CallEnded(1, "done", "ok"))

    assert await library.find_latest(WORKSPACE) == chat


async def test_a_new_workspace_has_no_latest_session(library):
    await store_turn(library)

    assert await library.find_latest(Path("/elsewhere")) is None


async def test_refreshing_an_unsaved_session_returns_it_as_it_is(library, log):
    assert await library.refresh(log.info) == log.info


async def test_recent_messages_are_this_workspaces_oldest_first(library):
    await store_turn(library, "one")
    await store_turn(library, "other", workspace=Path("/elsewhere"))
    await store_events(library, ev.TurnStarted("two"), ev.TurnStarted(None))

    assert await library.read_recent_messages(WORKSPACE) == ["one", "two"]


@pytest.mark.parametrize("table", ["sessions", "events", "words", "changes", "notes"])
async def test_deleting_a_session_empties_each_table(library, table):
    info = await store_turn(library, "about zebras")
    query(library, f"INSERT INTO changes VALUES (1, '{info.id}', '', '', '', '', x'', 0, '')")
    query(library, f"INSERT INTO notes VALUES (1, '{info.id}', 'undone')")
    assert count_rows(library, table) > 0

    await library.delete(info.id)

    assert count_rows(library, table) == 0


async def test_deleting_a_session_keeps_the_search_text_of_others(library):
    await store_turn(library, "about walruses")
    doomed = await store_turn(library, "about zebras")

    await library.delete(doomed.id)

    assert "walruses" in stored_text(library, "words")


async def test_an_open_session_cannot_be_deleted(other_library, log):
    play_turn(log)
    await log.flush()

    with pytest.raises(SessionBusyError):
        await other_library.delete(log.id)


@pytest.mark.parametrize("search", ["отчёт", "Élan", "STRASSE"])
async def test_a_title_is_found_in_any_script_and_case(library, search):
    info = await store_turn(library)
    await library.rename(info.id, "Отчёт Élan Straße")

    assert [each.id for each in await library.list_sessions(search=search)] == [info.id]


async def test_a_title_that_is_not_text_does_not_stop_a_search(library):
    info = await store_turn(library, "walrus")
    damaged = await store_turn(library)
    query(library, f"UPDATE sessions SET title = CAST(x'ff' AS TEXT) WHERE id = '{damaged.id}'")

    assert await library.list_sessions(search="walrus") == [info]
