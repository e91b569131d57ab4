"""A deleted session leaves nothing in the data folder, and gives its space back."""

import random
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.releases.shop import RELEASE
from tests.sessions.scripts import WORKSPACE, ignore, play_turn, read_events, store_turn
from toolchat.sessions import database
from toolchat.sessions.database import StoreError

# No other text has this letter, so even one trigram of the search index gives it away.
MARK = "ꙮ"
SECRET = f"the {MARK}{MARK}{MARK} matter"


def files_holding(library, text):
    files = [path for path in library.path.parent.rglob("*") if path.is_file()]
    return [path.name for path in files if text.encode() in path.read_bytes() or text in path.name]


def folder_size(library):
    return sum(path.stat().st_size for path in library.path.parent.iterdir())


async def test_no_file_holds_the_text_while_another_toolchat_is_open(library, other_library):
    kept = other_library.new_log(WORKSPACE, ignore)
    doomed = library.new_log(WORKSPACE, ignore)
    sizes = random.Random(1)
    for _ in range(60):
        play_turn(kept, "ordinary", "plain " * sizes.randrange(1, 900))
        play_turn(doomed, SECRET, SECRET * sizes.randrange(1, 300), reply=SECRET)
        await kept.flush()
        await doomed.flush()
    await doomed.close()
    with library.database.writing() as connection:
        connection.execute(
            "INSERT INTO changes VALUES (1, ?, '', '', '', '', ?, 0, '')",
            (doomed.id, SECRET.encode()),
        )

    await library.delete(doomed.id)

    assert files_holding(library, MARK) == []
    assert files_holding(library, doomed.id) == []
    play_turn(kept, "afterwards")
    assert await kept.flush()
    assert [info.id for info in await library.list_sessions(search="plain afterw")] == [kept.id]


async def test_a_session_of_the_first_release_is_erased(environment, library):
    shutil.copy(RELEASE / "sessions.sqlite3", environment.folders.ensure_data())
    assert files_holding(library, "cheapest")

    await library.delete("04e8a5f95f96")

    assert files_holding(library, "cheapest") == []
    assert await library.find_inconsistency() is None


async def test_the_store_shrinks(library, other_library):
    await store_turn(library)
    large = await store_turn(library, "go", random.Random(1).randbytes(200_000).hex())
    await other_library.open()
    before = folder_size(library)

    await library.delete(large.id)

    assert folder_size(library) < before / 10


async def test_a_fork_stays_whole_and_is_named(library):
    source = await store_turn(library, SECRET, "a result")
    fork = await library.fork(source)
    events = await read_events(library, fork.id)

    what_remains = await library.delete(source.id)

    assert fork.id in what_remains
    assert await read_events(library, fork.id) == events
    assert [info.id for info in await library.list_sessions(search=SECRET)] == [fork.id]


async def test_a_reader_that_holds_the_old_text_is_reported(library, monkeypatch):
    monkeypatch.setattr(database, "MAX_BUSY_SECONDS", 0)
    doomed = await store_turn(library, SECRET)
    other = await store_turn(library)

    with closing(sqlite3.connect(library.path)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM events").fetchone()
        with pytest.raises(StoreError, match=r"is deleted, but its text may remain.*reading"):
            await library.delete(doomed.id)
    await library.delete(other.id)

    assert files_holding(library, MARK) == []
