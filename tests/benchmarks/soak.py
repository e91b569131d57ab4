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

from tests.benchmarks import fresh_world
from tests.support.server import answer, asking
from tests.support.world import LAB
from toolchat import events as ev
from toolchat.sessions.recovery import read_closed
from toolchat.sessions.store import Store
from toolchat.sessions.trace import CallStep, Trace, Words

TURNS_A_SESSION = 10


def reply(request, asked, finished):
    messages = request["messages"]
    calls = [call["id"] for message in messages for call in message.get("tool_calls", [])]
    assert calls == [message["tool_call_id"] for message in messages if message["role"] == "tool"]
    if messages[-1]["role"] == "tool":
        return [*answer("All sent."), finished.set]
    turn = messages[-1]["content"]
    return [asked.set, *asking(*(("lab.send", {"to": f"{turn}-{n}"}) for n in range(3)))]


def main(kills):
    seeded, window = random.Random(1), 0
    with fresh_world() as world:
        for turn in range(kills + 1):  # The first is left to finish, and measures how long a turn takes.
            asked, finished = threading.Event(), threading.Event()
            world.server.fallback = lambda request, a=asked, f=finished: reply(request, a, f)
            options = ["--no-builtin", "--tools", str(LAB), "--allow", "lab.send", *world.on_mock]
            options += ["--continue"] if turn % TURNS_A_SESSION else []
            command = [sys.executable, "-m", "toolchat", "run", f"t{turn}", *options]
            quiet = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
            with subprocess.Popen(command, cwd=world.workspace, start_new_session=True, **quiet) as process:
                assert asked.wait(30), f"the session did not open for turn {turn}"
                started = time.monotonic()
                if turn:
                    time.sleep(seeded.uniform(0, window))
                    os.killpg(process.pid, signal.SIGKILL)
                else:
                    finished.wait(30)
                    window = time.monotonic() - started
        time.sleep(0.5)
        report(world, kills, window)


def report(world, kills, window):
    store = Store(str)
    assert store.database.connection.execute("PRAGMA integrity_check").fetchone() == ("ok",)
    traces = [Trace(read_closed(store, info.id)) for info in store.sessions()]
    steps = [step for trace in traces for step in trace.steps]
    said = {step.text for step in steps if isinstance(step, Words) and step.speaker == "user"}
    states = {step.ready.arguments["to"]: step.state for step in steps if isinstance(step, CallStep) and step.ready}
    ran = Counter(line.split()[1] for line in world.runs)
    faults = {
        "messages lost": kills + 1 - len(said),
        "calls repeated": sum(count > 1 for count in ran.values()),
        "calls run unrecorded": sum(states.get(name) not in ("done", "unknown") for name in ran),
        "calls recorded as done that never ran": sum(s == "done" and name not in ran for name, s in states.items()),
    }
    cut = sum(isinstance(e, ev.TurnEnded) and e.outcome != "done" for trace in traces for _, e in trace.records)
    print(f"{kills} kills within {window * 1000:.0f} ms of the first request; {cut} turns were cut short")
    print(f"calls: {dict(Counter(step.state for step in steps if isinstance(step, CallStep)))}\n{faults}")
    sys.exit(1 if any(faults.values()) else 0)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
