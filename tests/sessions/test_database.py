"""The store's file: who may read it, and what is done when it is not sound."""

import sqlite3
from contextlib import closing

import pytest

from tests.sessions.scripts import count_rows, store_turn, write_locked
from toolchat.sessions import database
from toolchat.sessions.database import StoreError


async def test_only_the_user_can_read_the_store(environment, library):
    await store_turn(library)

    assert environment.folders.data.stat().st_mode & 0o777 == 0o700
    assert library.path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("spoil", "told"),
    [
        pytest.param(lambda data: b"rubbish" * 999, "damaged", id="rubbish"),
        pytest.param(
            lambda data: data[:8192] + b"\xff" * 8192 + data[16384:], "damaged", id="page"
        ),
        pytest.param(lambda data: data[:60] + (99).to_bytes(4) + data[64:], "newer", id="version"),
        pytest.param(lambda data: data[:68] + b"else" + data[72:], "not a toolchat", id="owner"),
    ],
)
async def test_a_damaged_or_newer_store_is_left_untouched(library, other_library, spoil, told):
    await library.open()
    await library.close()
    spoiled = spoil(library.path.read_bytes())
    library.path.write_bytes(spoiled)

    with pytest.raises(StoreError, match=told):
        await other_library.open()
    assert library.path.read_bytes() == spoiled


async def test_nothing_is_written_once_damage_has_been_met(library):
    info = await store_turn(library)
    with pytest.raises(StoreError), library.database.reading():
        raise sqlite3.DatabaseError("database disk image is malformed")

    with pytest.raises(StoreError, match="damaged"):
        await library.rename(info.id, "Renamed")


async def test_damage_in_a_large_store_is_found_by_a_check(library, other_library, monkeypatch):
    await store_turn(library)
    await library.close()
    # The header is made to claim free pages that it does not have.
    data = library.path.read_bytes()
    library.path.write_bytes(data[:36] + (7).to_bytes(4) + data[40:])
    monkeypatch.setattr(database, "MAX_CHECKED_BYTES", 0)

    assert "freelist" in (await other_library.find_inconsistency()).lower()


async def test_a_sound_store_has_no_inconsistency(library):
    await store_turn(library)

    assert await library.find_inconsistency() is None


async def test_a_data_folder_that_cannot_be_made_is_explained(environment, library):
    environment.folders.data.parent.mkdir(parents=True)
    environment.folders.data.write_text("a file in the way")

    with pytest.raises(StoreError, match="cannot be used"):
        await library.list_sessions()


async def test_a_locked_store_is_not_blamed_on_the_disk(library, monkeypatch):
    monkeypatch.setattr(database, "MAX_BUSY_SECONDS", 0)
    library.database.open()

    explained = pytest.raises(StoreError, match="Another program is writing to it")
    with write_locked(library), explained, library.database.writing():
        pass


async def test_a_row_for_a_deleted_session_is_refused(library):
    with pytest.raises(StoreError, match="no longer"), library.database.writing() as connection:
        connection.execute("INSERT INTO notes (session, text) VALUES ('gone', 'undone')")


async def test_an_exception_rolls_a_write_back(library):
    await store_turn(library)
    with pytest.raises(KeyError), library.database.writing() as connection:
        connection.execute("DELETE FROM sessions")
        raise KeyError

    assert count_rows(library, "sessions") == 1


async def test_the_reading_connection_cannot_write(library):
    with pytest.raises(StoreError, match="readonly"), library.database.reading() as connection:
        connection.execute("DELETE FROM sessions")


async def test_a_new_store_has_format_1(library):
    await library.open()

    with closing(sqlite3.connect(library.path)) as connection:
        assert connection.execute("PRAGMA user_version").fetchone() == (1,)
        assert connection.execute("PRAGMA journal_mode").fetchone() == ("wal",)
