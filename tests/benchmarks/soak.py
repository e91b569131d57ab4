"""Kills `toolchat run` at seeded moments, and checks that nothing is lost or repeated.

python -m tests.benchmarks.soak [KILLS]
"""

import os
import random
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import closing, contextmanager

from tests.benchmarks import fresh_world
from tests.support.server import answer, asking
from tests.support.waiting import PATIENCE_SECONDS
from tests.support.world import LAB
from toolchat.core import events as ev
from toolchat.sessions.database import Database
from toolchat.sessions.recovery import read_closed
from toolchat.sessions.store import Store
from toolchat.sessions.trace import CallStep, MessageStep, Trace
from toolchat.util.masking import Masker

DEFAULT_KILLS = 200
TURNS_A_SESSION = 10


class ScriptedTurn:
    """Asks for three messages to be sent, each to a name of its own, and then answers."""

    def __init__(self):
        self.asked = threading.Event()
        self.finished = threading.Event()

    def reply(self, request):
        messages = request["messages"]
        check_every_call_has_a_result(messages)
        if messages[-1]["role"] == "tool":
            return [*answer("All sent."), self.finished.set]
        prompt = messages[-1]["content"]
        calls = [("lab.send", {"to": f"{prompt}-{number}"}) for number in range(3)]
        return [self.asked.set, *asking(*calls)]


def check_every_call_has_a_result(messages):
    call_ids = []
    for message in messages:
        call_ids += [call["id"] for call in message.get("tool_calls", [])]
    result_ids = [message["tool_call_id"] for message in messages if message["role"] == "tool"]
    assert call_ids == result_ids


@contextmanager
def running_turn(world, number):
    """Start a turn, and give its process and its script once the first request has arrived."""
    script = ScriptedTurn()
    world.server.fallback = script.reply
    options = ["--no-builtin", "--tools", str(LAB), "--allow", "lab.send", *world.on_mock]
    if number % TURNS_A_SESSION:
        options.append("--continue")

    with subprocess.Popen(
        [sys.executable, "-m", "toolchat", "run", f"t{number}", *options],
        cwd=world.folder,
        env=world.variables,
        start_new_session=True,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as process:
        assert script.asked.wait(PATIENCE_SECONDS), f"the session did not open for turn {number}"
        yield process, script


def time_whole_turn(world):
    with running_turn(world, 0) as (_, script):
        started = time.monotonic()
        script.finished.wait(PATIENCE_SECONDS)
        return time.monotonic() - started


def kill_turns(world, kills, window):
    seeded = random.Random(1)
    for number in range(1, kills + 1):
        with running_turn(world, number) as (process, _):
            time.sleep(seeded.uniform(0, window))
            os.killpg(process.pid, signal.SIGKILL)
    time.sleep(0.5)  # A tool that outlived its toolchat would show itself by now.


def read_traces(world):
    with closing(Database(world.folders)) as database:
        with database.reading() as connection:
            assert connection.execute("PRAGMA integrity_check").fetchone() == ("ok",)
        store = Store(database, Masker({}))
        sessions = store.list_sessions(workspace=None)
        return [Trace(read_closed(store, info.id, streams=True)) for info in sessions]


def count_faults(steps, runs, turns):
    """Compare what was recorded with the lines that the tool wrote whenever it really ran."""
    prompts = set()
    states = {}
    for step in steps:
        if isinstance(step, MessageStep) and step.speaker == "user":
            prompts.add(step.text)
        elif isinstance(step, CallStep) and step.ready:
            states[step.ready.arguments["to"]] = step.state

    times_run = Counter(line.split()[1] for line in runs)
    done = {name for name, state in states.items() if state == "done"}
    unknown = {name for name, state in states.items() if state == "unknown"}
    return {
        "messages lost": turns - len(prompts),
        "calls repeated": sum(times > 1 for times in times_run.values()),
        "calls run unrecorded": len(times_run.keys() - done - unknown),
        "calls recorded as done that never ran": len(done - times_run.keys()),
    }


def main(kills):
    with fresh_world() as world:
        window = time_whole_turn(world)
        kill_turns(world, kills, window)
        traces = read_traces(world)
        runs = world.runs

    steps = []
    endings = []
    for trace in traces:
        steps += trace.steps
        endings += [event for _, event in trace.records if isinstance(event, ev.TurnEnded)]
    cut_short = sum(ending.outcome != "done" for ending in endings)
    states = Counter(step.state for step in steps if isinstance(step, CallStep))
    faults = count_faults(steps, runs, turns=kills + 1)

    print(
        f"{kills} kills within {window * 1000:.0f} ms of the first request; "
        f"{cut_short} turns were cut short"
    )
    print(f"calls: {dict(states)}")
    print(faults)
    sys.exit(1 if any(faults.values()) else 0)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else DEFAULT_KILLS)
