"""What a plugin gets to do as its process ends."""

import asyncio

import pytest

from tests.support.waiting import until
from tests.toolsets.harness import has_ended
from toolchat.toolsets.plugins import child

IDLE = """
    @tool(effect="read")
    def idle():
        pass
"""
ABANDONED = """
    atexit.register(_note, "handler")

    @tool(effect="write", timeout=SECONDS)
    def plain():
        try:
            _note("started")
            time.sleep(600)
        except Exception:
            _note("swallowed")
        finally:
            _note("unwound")

    @tool(effect="write", timeout=SECONDS)
    async def awaited():
        try:
            _note("started")
            await asyncio.sleep(600)
        finally:
            await asyncio.sleep(0.05)
            _note("unwound")
"""


@pytest.fixture(autouse=True)
def patience(monkeypatch):
    """A busy machine must not use up the time that a host has."""
    monkeypatch.setattr(child, "GRACE_SECONDS", 60)
    monkeypatch.setattr(child, "MAX_UNWINDING_SECONDS", 60)


async def test_handlers_run_on_the_main_thread_while_children_live(life):
    await life.start(f"""{IDLE}
    child = subprocess.Popen(["sleep", "600"])
    atexit.register(lambda: _note(f"{{threading.current_thread().name}} {{child.poll()}}"))
    """)
    await life.catalog.close()
    assert life.notes == ["MainThread", "None"]
    assert life.notices == []


async def test_a_reload_runs_the_handlers_before_the_next_import(life):
    source = f"{IDLE}\n    _note('import')\n    atexit.register(_note, 'handler')\n"
    await life.start(source)
    await life.start(f"{source}\n    CHANGED = True\n")
    assert life.notes == ["import", "handler", "import"]


async def test_finalizers_logs_and_open_files_are_written_out(life):
    await life.start(f"""{IDLE}
    import logging.handlers, weakref
    weakref.finalize(_note, _note, "finalized")
    target = logging.FileHandler("log")
    logging.root.addHandler(logging.handlers.MemoryHandler(100, target=target))
    logging.warning("held back")
    left_open = open("open", "w")
    left_open.write("buffered")
    """)
    await life.catalog.close()
    assert life.notes == ["finalized"]
    assert (life.workspace / "log").read_text() == "held back\n"
    assert (life.workspace / "open").read_text() == "buffered"


@pytest.mark.parametrize("register", ["atexit.register(", "weakref.finalize(_note, "])
async def test_a_handler_that_raises_is_reported_and_the_rest_run(life, register):
    await life.start(f"""{IDLE}
    import weakref
    atexit.register(_note, "earlier")
    {register}int, "sk-0123456789abcdefghij")
    """)
    await life.catalog.close()
    (notice,) = life.notices
    assert notice.startswith("own had an exit handler that failed")
    assert "invalid literal for int() with base 10: '[masked key]'" in notice
    assert life.notes == ["earlier"]


async def test_what_a_handler_prints_is_passed_on(life):
    await life.start(f"{IDLE}\n    atexit.register(print, 'pool closed')\n")
    await life.catalog.close()
    assert life.notices == ["own printed this as it closed:\npool closed"]


async def test_a_slow_handler_is_killed_and_the_user_is_told(life, monkeypatch):
    monkeypatch.setattr(child, "GRACE_SECONDS", 1)
    await life.start(f"{IDLE}\n    _note(os.getpid())\n    atexit.register(time.sleep, 600)\n")
    await life.catalog.close()
    assert life.notices == ["own was killed, because its exit handlers did not finish in 1 s."]
    assert has_ended(int(life.notes[0]))


async def test_threads_and_executors_do_not_hold_up_the_end(life, monkeypatch):
    monkeypatch.setattr(child, "GRACE_SECONDS", 20)
    await life.start(f"""{IDLE}
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
    processes = ProcessPoolExecutor(1)
    processes.submit(time.sleep, 600)
    multiprocessing.Process(target=time.sleep, args=[600]).start()
    threads = ThreadPoolExecutor()
    threads.submit(time.sleep, 600)
    threading.Thread(target=time.sleep, args=[600]).start()
    """)
    await life.catalog.close()
    assert life.notices == []


@pytest.mark.parametrize("single_thread", [False, True])
@pytest.mark.parametrize("name", ["own.plain", "own.awaited"])
async def test_a_cancelled_call_unwinds_before_the_handlers(life, name, single_thread):
    wish = f"\n    TOOLCHAT_SINGLE_THREAD = {single_thread}\n"
    await life.start(ABANDONED.replace("SECONDS", "600") + wish)
    call = await life.begin(name)
    call.cancel()
    await asyncio.wait([call])
    assert life.notes == ["started", "unwound", "handler"]


async def test_the_handlers_run_after_a_timeout(life):
    await life.start(ABANDONED.replace("SECONDS", "1"))
    assert "timed out" in str(await life.error("own.plain"))
    assert life.notes == ["started", "unwound", "handler"]


async def test_a_call_that_will_not_stop_is_killed(life, monkeypatch):
    monkeypatch.setattr(child, "MAX_UNWINDING_SECONDS", 0.5)
    await life.start("""
    @tool
    def stubborn():
        while True:
            try:
                _note(os.getpid())
                time.sleep(600)
            except BaseException:
                pass
    """)
    call = await life.begin("own.stubborn")
    call.cancel()
    await asyncio.wait([call])
    assert has_ended(int(life.notes[0]))
    assert "no exit handler ran" in life.notices[0]


async def test_abandoned_work_does_not_go_on_while_the_handlers_run(life):
    await life.start("""
    @tool(effect="read")
    def first():
        atexit.register(lambda: (_note("handler"), _wait_for("end")))
        _note(subprocess.Popen(["sleep", "600"]).pid)
        time.sleep(600)

    @tool(effect="read")
    def second():
        try:
            _note("started")
            _wait_for("end")
        finally:
            _note("unwound")
    """)
    calls = [await life.begin("own.first"), await life.begin("own.second")]
    for call in calls:
        call.cancel()
    await until(lambda: {"handler", "unwound"} <= set(life.notes))
    await until(lambda: has_ended(int(life.notes[0])))
    life.touch("end")
    await asyncio.wait(calls)
    assert life.notices == []
