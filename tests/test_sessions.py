"""The store, recovery, traces, forks, replay and exports."""

import json
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.server import answer, asking, sse
from toolchat import events as ev
from toolchat import paths
from toolchat.engine.replay import timed_events
from toolchat.engine.undo import undo
from toolchat.errors import ToolchatError
from toolchat.sessions import database
from toolchat.sessions.database import StoreError
from toolchat.sessions.export import export, import_session
from toolchat.sessions.fork import fork, through_results, with_result
from toolchat.sessions.store import SessionBusy, Store
from toolchat.sessions.trace import CallStep, Trace

ECHO = ("lab.echo", {"text": "Straße в 東京"})
SENDS = [("lab.send", {"to": name}) for name in ("ada", "grace")]


def records(chat):
    return chat.bench.store.records(chat.session.info.id)


async def test_a_kill_after_any_write_loses_nothing_and_repeats_nothing(world, monkeypatch):
    """The store is copied after each of a turn's writes, which is what a kill there would leave."""
    chat, copies, append = world.chat("approve"), [], Store.append

    def append_and_copy(store, info, written):
        append(store, info, written)
        copies.append((world.root / f"copy{len(copies)}", store.records(info.id)))
        with closing(sqlite3.connect(copies[-1][0])) as copy:
            store.database.connection.backup(copy)

    with monkeypatch.context() as patch:
        patch.setattr(Store, "append", append_and_copy)
        await world.turn(chat, SENDS[0], ECHO, SENDS[1])
    info, ran = chat.session.info, world.runs
    assert len(copies) >= 9 and len(ran) == 3
    for path, saved in copies:
        chat.bench.store = Store(str, path)
        chat.open(info)
        world.server.play(answer("ok"))
        assert (await chat.send("next")).outcome == "done" and world.runs == ran
        assert records(chat)[: len(saved)] == saved
        events = [event for _, event in saved]
        ended = {event.call: event.shown for event in events if isinstance(event, ev.CallEnded)}
        started = {event.call for event in events if isinstance(event, ev.CallRunning)}
        assert len(world.server.results) == 3 * any(isinstance(event, ev.ReplyEnded) for event in events)
        for number, result in enumerate(world.server.results, 1):
            assert ended.get(number, "outcome unknown" if number in started else "not run") in result
        chat.open(None)


async def test_a_full_disk_stops_changes_and_saving_resumes(world):
    chat = world.chat("approve")
    await world.turn(chat, ECHO)
    connection = chat.bench.store.database.connection
    connection.execute("PRAGMA max_page_count = 1")  # SQLite now fails as it does on a full disk.
    read, change = await world.turn(chat, ("lab.echo", {"text": "x", "times": 200_000}), SENDS[0])
    assert "xxx" in read and "cannot be saved" in change and "send ada" not in world.runs
    assert "full" in world.of(ev.SavingChanged)[0].problem
    connection.execute("PRAGMA max_page_count = 1000000")
    assert chat.session.save() and world.of(ev.SavingChanged)[-1].problem == ""
    assert [event.state for _, event in records(chat) if isinstance(event, ev.CallEnded)] == ["done", "done", "not_run"]


async def test_a_session_has_one_writer_and_the_store_many(world):
    first, second = world.chat(), world.chat()
    await world.turn(first, ECHO)
    await world.turn(second, ECHO)
    for attempt in (second.open, lambda info: second.bench.store.delete(info.id)):
        with pytest.raises(SessionBusy):
            attempt(first.session.info)
    assert paths.data_folder().stat().st_mode & 0o777 == 0o700
    assert first.bench.store.database.path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("spoil", "told"),
    [
        (lambda data: b"rubbish" * 999, "damaged"),
        (lambda data: data[:8192] + b"\xff" * 8192 + data[16384:], "damaged"),
        (lambda data: data[:60] + (99).to_bytes(4) + data[64:], "newer"),
    ],
)
def test_a_damaged_or_newer_store_is_left_untouched(tmp_path, spoil, told):
    Store(str, path := tmp_path / "store").close()
    path.write_bytes(spoiled := spoil(path.read_bytes()))
    with pytest.raises(StoreError, match=told):
        Store(str, path)
    assert path.read_bytes() == spoiled


@pytest.mark.parametrize("later_formats", [[], [["CREATE TABLE later (x)"]]])
async def test_a_store_in_format_1_opens_whole(world, monkeypatch, later_formats):
    monkeypatch.setattr(database, "MIGRATIONS", database.MIGRATIONS + later_formats)
    shutil.copy(Path(__file__).with_name("fixtures") / "format-1.sqlite3", paths.data_folder() / "sessions.sqlite3")
    chat = world.chat()
    (info,) = chat.bench.store.sessions(search="teapot")
    trace = Trace(chat.bench.store.records(info.id))
    assert [(step.tool, step.state) for step in trace.steps if isinstance(step, CallStep)] == [
        ("tool_search", "done"), ("crm.find", "done"), ("billing.refund", "denied"), ("fs.write", "done"),
    ]  # fmt: skip
    assert json.loads(trace.body(trace.requests[-1]))["messages"][1]["content"] == "Refund Ada's teapot. Спасибо!"
    assert chat.bench.store.database.connection.execute("SELECT count(*) FROM changes").fetchone() == (1,)
    chat.open(info)
    world.server.play(answer("ok"))
    await chat.send("next")
    assert len(world.server.results) == 4
    with pytest.raises(ToolchatError, match="nothing to undo"):  # Its change belongs to another workspace.
        undo(chat.bench)


async def test_search_in_any_script_rename_and_delete(world):
    chat = world.chat()
    await world.turn(chat, ECHO)
    info, store = chat.session.info, chat.bench.store
    chat.open(None)
    store.rename(info.id, "Renamed")
    for found in ("STRASSE", "東京", "В", "lab.echo go", "renamed"):
        assert [each.id for each in store.sessions(search=found)] == [info.id], found
    assert [store.sessions(search=odd) for odd in ("absent", '" OR (', "%", "NEAR*")] == [[]] * 4
    store.delete(store.find(info.id[:5]).id)
    assert store.database.connection.execute("SELECT count(*) FROM words, events").fetchone() == (0,)


async def test_the_trace_has_the_exact_bytes_and_grows_linearly(world):
    chat = world.chat()
    for _ in range(12):
        world.server.play(answer("word " * 200, size=500))
        await chat.send("question " * 100)
        chat.open(None)
        chat.open(chat.bench.store.sessions()[0])
    trace = Trace(records(chat))
    assert [trace.body(request) for request in trace.requests] == world.server.bodies
    assert "".join(lines for _, lines in trace.requests[0].chunks) == sse(answer("word " * 200, size=500))
    assert len(json.dumps(trace.requests[-1].sent.body)) < len(json.dumps(trace.requests[1].sent.body)) + 20


async def test_changes_between_requests_and_curl(world):
    chat = world.chat()
    await world.turn(chat, ("lab.echo", {"text": "it's $HOME `x`"}))
    chat.bench.policy.switched_off.add("lab.count")
    await world.turn(chat, ECHO)
    trace = Trace(records(chat))
    assert "intact" in trace.changes(trace.requests[1])[0] and "broken" in trace.changes(trace.requests[2])[0]
    script = "curl() { cat; }\n" + trace.curl(trace.requests[1])
    assert subprocess.check_output(["bash", "-c", script], text=True) == world.server.bodies[1] + "\n"


async def test_a_fork_with_an_edited_result_leaves_the_original_whole(world):
    chat = world.chat()
    await world.turn(chat, ECHO, ("lab.count", {}))
    original, info = records(chat), chat.session.info
    step = next(step for step in Trace(original).steps if isinstance(step, CallStep))
    chat.open(fork(chat.bench.store, info, with_result(through_results(original, step.position), 1, "edited")))
    world.server.play(answer("other"))
    await chat.send(None)
    assert world.server.results == ["edited", "1"] and len(world.runs) == 1
    assert chat.bench.store.records(info.id) == original


async def test_replay_gives_the_events_that_were_live(world):
    chat = world.chat()
    await world.turn(chat, ECHO)
    live = [event for event in world.events if not isinstance(event, ev.StreamReceived)]
    assert [event for _, event in timed_events(records(chat))] == live


async def test_exports(world):
    world.server.play(
        asking(("lab.echo", {"text": "```<b>\x1b"})), answer("<script>x</script> [a](javascript:x) **bold**")
    )
    chat = world.chat()
    await chat.send("go")
    store = chat.bench.store
    texts = {form: export(store.sessions()[0], records(chat), form) for form in ("json", "markdown", "html", "text")}
    assert not any("\x1b" in text for text in texts.values()) and "````\n```<b>" in texts["markdown"]
    assert "<strong>bold" in texts["html"] and not any(bad in texts["html"] for bad in ("<script", "<b>", 'href="java'))
    assert store.records(import_session(store, world.write("s.json", texts["json"]), world.workspace).id) == records(
        chat
    )
    for wrong, told in (("[]", "not a session"), (texts["json"].replace('"version": 1', '"version": 2'), "newer")):
        with pytest.raises(ToolchatError, match=told):
            import_session(store, world.write("s.json", wrong), world.workspace)


@pytest.mark.real
async def test_the_html_export_in_a_real_browser(world):
    attack = "<script>document.title='ran'</script><img src=x onerror=\"document.title='ran'\">"
    world.server.play(
        asking(("lab.echo", {"text": attack})), answer(f"{attack} ![i]({world.server.address}/i) **Казань**")
    )
    chat = world.chat()
    await chat.send("the title")
    page = world.write("page.html", export(chat.bench.store.sessions()[0], records(chat), "html"))
    flags = [
        "--headless",
        "--disable-gpu",
        "--disable-background-networking",
        "--disable-component-update",
        "--no-first-run",
    ]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", f"--user-data-dir={world.root}/browser"]
    flags += ["--no-sandbox"] if os.geteuid() == 0 else []
    dom = subprocess.check_output(["chromium", *flags, "--dump-dom", page.as_uri()], text=True, timeout=120)
    assert "<title>the title</title>" in dom and "<strong>Казань</strong>" in dom and world.server.fetched == []
