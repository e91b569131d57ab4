import asyncio
import sys

import psutil

from tests.support.waiting import until
from toolchat.tap.program import Program
from toolchat.util.environment import Environment

KEY = "sk-the-programs-own-0123456789"


async def start(environment, source, **variables):
    printed = []
    environment = Environment({**environment.variables, "OPENAI_API_KEY": KEY}, environment.folders)
    command = [sys.executable, "-c", f"import os, signal, subprocess, sys, time\n{source}"]
    return await Program.start(command, environment, variables, printed.append), printed


async def test_both_streams_and_the_status_come_back(environment):
    source = "print(os.environ['RELAY']); print('bad', file=sys.stderr); sys.exit(7)"
    program, printed = await start(environment, source, RELAY="here")

    assert await program.wait() == 7
    assert "".join(printed) == "here\nbad\n"


async def test_the_program_has_its_key_and_the_screen_does_not(environment):
    program, printed = await start(environment, "print(os.environ['OPENAI_API_KEY'])")
    await program.wait()

    assert "".join(printed) == "[masked key]\n"


async def test_a_program_that_reads_input_does_not_hang(environment):
    program, printed = await start(environment, "input()")

    assert await program.wait() == 1
    assert "EOFError" in "".join(printed)


async def test_stopping_lets_a_program_clean_up(environment):
    source = "try: print('ready'); time.sleep(600)\nfinally: print('cleaned'); os._exit(5)"
    program, printed = await start(environment, source)
    await until(lambda: printed)

    await program.stop()

    assert ("".join(printed), await program.wait()) == ("ready\ncleaned\n", 5)


async def test_stopping_ends_a_stubborn_program_and_what_it_started(environment, monkeypatch):
    monkeypatch.setattr("toolchat.tap.program.SECONDS_FOR_EACH_SIGNAL", 0.1)
    source = (
        "signal.signal(signal.SIGINT, signal.SIG_IGN)\n"
        "signal.signal(signal.SIGTERM, signal.SIG_IGN)\n"
        "print(subprocess.Popen(['sleep', '600'], start_new_session=True).pid)\n"
        "time.sleep(600)"
    )
    program, printed = await start(environment, source)
    await until(lambda: "".join(printed).endswith("\n"))
    child = psutil.Process(int("".join(printed)))

    await asyncio.wait_for(program.stop(), 30)

    await until(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE)
    assert await program.wait() != 0
