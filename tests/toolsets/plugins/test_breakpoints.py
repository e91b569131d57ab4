"""pdb in a plugin's process."""

import asyncio

import pytest

from tests.support.waiting import until
from tests.toolsets.plugins.life import KEY
from toolchat.toolsets import console

STOPS = f"""
    lock = threading.Lock()

    @tool(effect="read", timeout=1)
    def plain(x: int = 2):
        key = "{KEY}"
        with lock:
            breakpoint()
            x += 1
        return x

    @tool(effect="read", timeout=1)
    async def awaited(x: int = 2):
        import pdb; pdb.set_trace()
        await asyncio.sleep(0.01)
        x += 1
        return x

    @tool(effect="read", timeout=1)
    def locked():
        _note("locked")
        with lock:
            return os.getpid()

    @tool(effect="read", timeout=1)
    def hang():
        breakpoint()
        time.sleep(600)

    @tool(effect="read")
    def other(x: int = 0):
        breakpoint()
        x += 1
        _wait_for("go")
        return x

    @tool(effect="read")
    def examine():
        try:
            (lambda divisor: 1 / divisor)(0)
        except ZeroDivisionError:
            import pdb; pdb.post_mortem()
"""
BOTH_KINDS = pytest.mark.parametrize("name", ["own.plain", "own.awaited"])


async def pause_in(life, name, **arguments):
    count = len(life.debugger.pauses)
    call = asyncio.create_task(life.text(name, **arguments))
    await until(lambda: len(life.debugger.pauses) > count)
    return call


@BOTH_KINDS
async def test_commands_read_and_change_the_running_call(life, name):
    await life.start(STOPS)
    life.debugger.type("p x * 111", "x = 40", "c")
    assert await life.text(name) == "41"
    assert "222\n" in life.debugger.output
    assert life.debugger.pauses[0].subject == name
    assert life.debugger.times_left == 1


@BOTH_KINDS
async def test_stepping_never_enters_the_host(life, name):
    await life.start(STOPS)
    life.debugger.type("where", *["n"] * 30)
    assert await life.text(name) == "3"
    assert {pause.function for pause in life.debugger.pauses} == {name.removeprefix("own.")}
    assert "server.py" not in life.debugger.output
    assert life.debugger.times_left == 1


@BOTH_KINDS
async def test_quitting_fails_the_call_and_spares_the_host(life, name):
    await life.start(STOPS)
    pid = await life.text("own.locked")
    life.debugger.type("q")
    assert "aborted in the debugger" in str(await life.error(name))
    assert await life.text("own.locked") == pid


async def test_the_source_and_the_output_are_masked(life):
    await life.start(STOPS)
    life.debugger.type("p key", "c")
    await life.text("own.plain")
    pause = life.debugger.pauses[-1]
    assert pause.output == "'[masked key]'\n"
    assert KEY not in pause.source
    assert pause.source.splitlines()[pause.line - pause.first_line].strip() in (
        "breakpoint()",  # Python 3.13 stops here, and earlier ones at the next line.
        "x += 1",
    )


async def test_no_clock_runs_in_a_paused_host(life):
    await life.start(STOPS)
    pid = await life.text("own.locked")
    paused = await pause_in(life, "own.plain")
    held_up = await life.begin("own.locked")
    await asyncio.sleep(2)  # This is past the timeout of both.
    life.debugger.type("c")
    assert await paused == "3"
    assert (await held_up).text == pid


async def test_the_clock_runs_again_after_continue(life):
    await life.start(STOPS)
    life.debugger.type("c")
    assert "timed out" in str(await life.error("own.hang"))


async def test_two_calls_take_turns(life, monkeypatch):
    monkeypatch.setattr(console, "MAX_STEP_SECONDS", 60)
    await life.start(STOPS)
    first = await pause_in(life, "own.plain")
    second = asyncio.create_task(life.text("own.awaited", x=10))
    await asyncio.sleep(0.5)
    life.debugger.type("n", "p x", "c", "c")
    assert (await first, await second) == ("3", "11")
    assert [pause.function for pause in life.debugger.pauses] == ["plain"] * 3 + ["awaited"]


async def test_a_step_that_waits_gives_up_its_turn(life, monkeypatch):
    monkeypatch.setattr(console, "MAX_STEP_SECONDS", 0.1)
    await life.start(STOPS)
    first = await pause_in(life, "own.other")
    life.debugger.type("return")
    second = await pause_in(life, "own.plain")
    life.debugger.type("c", "c")
    assert await second == "3"
    life.touch("go")
    assert await first == "1"


@BOTH_KINDS
async def test_a_cancel_ends_the_question_and_frees_the_turn(life, name):
    await life.start(STOPS)
    call = await pause_in(life, name)
    call.cancel()
    await asyncio.wait([call])
    assert life.debugger.times_left == 1
    life.debugger.type("c")
    assert await life.text(name) == "3"


async def test_a_breakpoint_that_was_set_does_not_stop_a_later_call(life):
    await life.start(STOPS)
    life.debugger.type("break locked", "c")
    await life.text("own.plain")
    await life.text("own.locked")
    assert len(life.debugger.pauses) == 2


async def test_a_thread_that_outlives_its_call_still_gets_its_commands(life):
    await life.start("""
    def _work():
        breakpoint()
        _note("went")

    @tool(effect="read")
    def start():
        threading.Thread(target=_work).start()
        _wait_for("go")
    """)
    call = await pause_in(life, "own.start")
    life.touch("go")
    await call
    life.debugger.type("c")
    await until(lambda: life.notes == ["went"])


async def test_a_breakpoint_at_import(life):
    life.debugger.type("p RATE", "c")
    await life.start(f"\n    RATE = 19\n    breakpoint()\n{STOPS}")
    assert life.debugger.pauses[-1].output == "19\n"
    assert life.debugger.pauses[-1].subject == "own"
    assert life.namespace("own").state == "ready"


async def test_a_post_mortem(life):
    await life.start(STOPS)
    life.debugger.type("p divisor", "c")
    assert await life.text("own.examine") == "success"
    assert life.debugger.pauses[-1].output == "0\n"


async def test_with_nobody_to_ask_it_goes_on_and_says_so_once(life):
    life.console.debugger = None
    await life.start(STOPS)
    assert [await life.text("own.plain"), await life.text("own.plain")] == ["3", "3"]
    (notice,) = life.notices
    assert notice.startswith("own.plain went past its breakpoint")


async def test_pythonbreakpoint_turns_it_off(life):
    await life.start(f"{STOPS}\n    os.environ['PYTHONBREAKPOINT'] = '0'\n")
    assert await life.text("own.plain") == "3"
    assert life.debugger.pauses == []


async def test_a_pdbrc_in_the_workspace_does_not_run(life):
    (life.workspace / ".pdbrc").write_text("_note('ran')\n")
    await life.start(STOPS)
    life.debugger.type("c")
    await life.text("own.plain")
    assert life.notes == []


@pytest.mark.parametrize("setting", ["", "TOOLCHAT_SINGLE_THREAD = True"])
async def test_a_preview_can_stop_too(life, setting):
    await life.start(f"""
    {setting}

    def _show(x):
        breakpoint()
        return str(x)

    @tool(preview=_show)
    def change(x: int): ...
    """)
    life.debugger.type("x = 40", "c")
    preview = await life.preview(await life.validate("own.change", x=2))
    assert preview.text == "40"
    assert life.debugger.pauses[0].subject == "own.change"


async def test_a_file_of_the_workspace_is_named_from_there(life):
    (life.workspace / "rates.py").write_text("def vat():\n    breakpoint()\n    return 7")
    await life.start("""
    sys.path.append(os.getcwd())
    from rates import vat
    vat = tool(effect="read")(vat)
    """)
    life.debugger.type("c")
    await life.text("own.vat")
    assert life.debugger.output.startswith("> rates.py(")
