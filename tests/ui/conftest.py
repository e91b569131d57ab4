import asyncio
import sqlite3
import threading
from contextlib import closing, contextmanager

import pytest


@pytest.fixture(autouse=True)
def no_hesitation(monkeypatch):
    """A pane's letter key has acted by the time that the pilot has pressed it."""
    monkeypatch.setattr("toolchat.ui.chat.pane_typing.HESITATION_SECONDS", 0)


@pytest.fixture
def release():
    """Its `wait`, in a scripted reply, holds the stream until it is set or the test is over."""
    event = threading.Event()
    yield event
    event.set()


@pytest.fixture
def hold_back(monkeypatch):
    """Make an asynchronous method wait, as on a slow disk, until the returned event is set."""

    def hold(owner, name):
        may_go_on = asyncio.Event()
        method = getattr(owner, name)

        async def wait_and_call(*arguments, **options):
            await may_go_on.wait()
            return await method(*arguments, **options)

        monkeypatch.setattr(owner, name, wait_and_call)
        return may_go_on

    return hold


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
