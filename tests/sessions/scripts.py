"""Turns made of events alone, and the store as another program sees it."""

import json
import sqlite3
import zlib
from contextlib import closing, contextmanager
from pathlib import Path

from tests.support.server import answer, sse
from toolchat.core import events as ev

WORKSPACE = Path("/shop")


def ignore(event):
    pass


def make_call(number, name="lab.echo", **arguments):
    return ev.Call(number=number, id=f"c{number}", name=name, arguments=json.dumps(arguments))


def send_request(log, body=None, api="chat"):
    """Emit a request, and return the text that would go to the server."""
    encoded = log.encode_body(body or {"model": "mock", "messages": []})
    request = ev.RequestSent(
        url="http://mock.invalid/v1/chat/completions",
        api=api,
        model="mock",
        first_call=log.history.next_call_number,
        body=encoded.diff,
    )
    log.emit(request)
    return encoded.data.decode()


def play_answer(log, text, **fields):
    send_request(log)
    log.emit(ev.StreamReceived([(0.1, sse(answer(text)))]))
    log.emit(ev.ReplyEnded(text=text, **fields))


def play_calls(log, *results):
    """Emit a reply with one call for each result, and then run the calls."""
    first = log.history.next_call_number
    calls = [make_call(first + index, text=result) for index, result in enumerate(results)]
    send_request(log)
    log.emit(ev.ReplyEnded(calls=calls))
    for call, result in zip(calls, results, strict=True):
        log.emit(ev.CallReady(call.number, call.name, "read", {"text": result}))
        log.emit(ev.CallDecided(call.number, approved=True, by="default"))
        log.emit(ev.CallRunning(call.number, "read", result))
        log.emit(ev.CallEnded(call.number, "done", result))


def play_turn(log, message="go", *results, reply="Done."):
    log.emit(ev.TurnStarted(message))
    if results:
        play_calls(log, *results)
    play_answer(log, reply)
    log.emit(ev.TurnEnded("done"))


async def store_turn(library, *turn, workspace=WORKSPACE, **options):
    """Store a session of one turn, and return its info."""
    log = library.new_log(workspace, ignore)
    play_turn(log, *turn, **options)
    await log.close()
    return await library.find(log.id)


async def store_events(library, *events):
    log = library.new_log(WORKSPACE, ignore)
    for event in events:
        log.emit(event)
    await log.close()
    return await library.find(log.id)


async def read_events(library, session_id):
    return [record.event for record in await library.read_records(session_id)]


def of_type(events, event_type):
    return [event for event in events if isinstance(event, event_type)]


def query(library, statement):
    with closing(sqlite3.connect(library.path)) as connection, connection:
        return connection.execute(statement).fetchall()


def count_rows(library, table):
    return query(library, f"SELECT count(*) FROM {table}")[0][0]


def stored_kinds(library):
    return [kind for (kind,) in query(library, "SELECT kind FROM events ORDER BY id")]


def stored_text(library, table):
    """Join every value in a table, with the streams unpacked."""
    values = []
    for row in query(library, f"SELECT * FROM {table}"):
        values += [zlib.decompress(each) if isinstance(each, bytes) else each for each in row]
    return repr(values)


@contextmanager
def write_locked(library):
    with closing(sqlite3.connect(library.path, isolation_level=None)) as connection:
        connection.execute("BEGIN IMMEDIATE")
        yield


@contextmanager
def full_disk(library):
    """Let the store grow no further, so that SQLite fails as it does on a full disk."""
    with library.database.writing() as connection:
        connection.execute("PRAGMA max_page_count = 1")
    yield
    with library.database.writing() as connection:
        connection.execute("PRAGMA max_page_count = 1000000")
