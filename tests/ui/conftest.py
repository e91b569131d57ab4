import sqlite3
import threading
from contextlib import closing, contextmanager

import pytest


@pytest.fixture
def release():
    """Its `wait`, in a scripted reply, holds the stream until it is set or the test is over."""
    event = threading.Event()
    yield event
    event.set()


@pytest.fixture
def record_session(world):
    """Store a session of one turn, as another toolchat that has since ended would."""

    async def record(*calls):
        conversation = await world.conversation()
        await world.turn(conversation, *calls)
        await world.close()
        return conversation.status.info

    return record


@pytest.fixture
def lock_store(world):
    """Hold the store's write lock from another connection, for the length of a `with` block."""

    @contextmanager
    def lock():
        with closing(sqlite3.connect(world.folders.data / "sessions.sqlite3")) as connection:
            connection.execute("BEGIN IMMEDIATE")
            yield

    return lock
