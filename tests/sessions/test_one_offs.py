"""Sessions of typed calls alone."""

import pytest

from tests.sessions.scripts import WORKSPACE, make_call, query, store_events, store_turn
from toolchat.core import events as ev

TYPED = [ev.CallTyped(make_call(1)), ev.CallEnded(1, "done", "ok")]


@pytest.mark.parametrize("events", [TYPED, TYPED[:1]], ids=["ended", "killed"])
async def test_a_typed_call_alone_is_never_continued(library, events):
    one_off = await store_events(library, *events)

    assert await library.list_one_off_ids() == {one_off.id}
    assert await library.find_latest(WORKSPACE) is None


@pytest.mark.parametrize(
    "more", [[ev.TurnStarted("go"), ev.TurnEnded("failed", "No key.")], [ev.NoteAdded("Shared.")]]
)
async def test_words_for_the_model_make_a_chat_even_with_no_request(library, more):
    chat = await store_events(library, *TYPED, *more)

    assert await library.list_one_off_ids() == set()
    assert await library.find_latest(WORKSPACE) == chat


async def test_a_chat_is_found_behind_any_number_of_one_offs(library):
    chat = await store_turn(library)
    query(
        library,
        "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 500) "
        "INSERT INTO sessions (id, workspace, parent, created, updated, calls) "
        f"SELECT 'x' || i, '{WORKSPACE}', '', 0, 1e10, 1 FROM n",
    )
    query(
        library,
        "INSERT INTO events (session, at, kind, data) "
        "SELECT id, 0, 'call_typed', '{}' FROM sessions WHERE id LIKE 'x%'",
    )

    assert await library.find_latest(WORKSPACE) == chat
