"""Latency and growth, measured on the real app in a pseudo-terminal.

python -m tests.benchmarks.speed [keys] [delay] [growth] [resume]
"""

import os
import select
import statistics
import sys
import time
from contextlib import contextmanager

import psutil

from tests.benchmarks import fresh_world, workloads
from tests.support.server import answer, asking
from tests.support.terminal import Terminal
from tests.support.world import LAB

PROBES = "αβγδεζηθικλμνξοπρστυφχψω"


class App:
    """Watches raw bytes: emulating the screen would cost more than drawing it."""

    def __init__(self, terminal):
        self.terminal, self.seen = terminal, b""
        self.process = psutil.Process(terminal.child.pid)

    def wait(self, text, seconds=120):
        started, descriptor = time.monotonic(), self.terminal.child.child_fd
        while text.encode() not in self.seen:
            if (left := started + seconds - time.monotonic()) <= 0:
                return None
            if select.select([descriptor], [], [], left)[0]:
                self.seen += os.read(descriptor, 1 << 20)
        return time.monotonic() - started

    def after(self, keys, text):
        self.seen = b""
        self.terminal.type(keys)
        return self.wait(text) or sys.exit(f"{text!r} never appeared")

    def rest(self, seconds):
        self.wait("\0", seconds)

    def _tree(self):
        return [self.process, *self.process.children(recursive=True)]

    def megabytes(self):
        return sum(each.memory_info().rss for each in self._tree()) / 2**20

    def cpu(self):
        return sum(sum(each.cpu_times()[:2]) for each in self._tree())


@contextmanager
def opened(world, *options, settle=2.5):
    with Terminal(*world.on_mock, *options, cwd=world.workspace) as terminal:
        app = App(terminal)
        if settle:
            app.wait("mock")
            app.rest(settle)
        yield app


def paced(events, rate=200):
    started = time.monotonic()
    for n, event in enumerate(events):
        time.sleep(max(0, started + n / rate - time.monotonic()))
        yield event


def keys():
    streams = {
        "paced": (lambda: paced(answer(workloads.text("mixed", 16_000), 4)), workloads.END, 1),
        "long": (lambda: workloads.long_answer("mixed", 80_000), workloads.END, 6),
        "big": (lambda: workloads.big_call(100_000), "Approve", 16),
    }
    for name, (make, end, repeats) in streams.items():
        delays, at_dialog = [], []
        for _ in range(repeats):
            with fresh_world() as world, opened(world) as app:
                world.server.play(make())
                app.after("go\r", "Answering" if name != "big" else "Receiving")
                while end.encode() not in app.seen:
                    delays.append(app.after(probe := PROBES[len(delays) % len(PROBES)], probe))
                    if b"Approve" in app.seen:  # The stream was over, and the key waited for the dialog.
                        at_dialog.append(delays.pop())
                    app.terminal.type("\x7f")
                    app.wait(end, 0.3 if name == "paced" else 0.03)
        worst = statistics.quantiles(delays, n=20, method="inclusive")[-1]
        print(
            f"key to echo, {name}: median {statistics.median(delays) * 1000:.0f} ms, "
            f"95th percentile {worst * 1000:.0f} ms, {len(delays)} keys"
        )
        if at_dialog:
            print(f"  {len(at_dialog)} more met the opening dialog: at worst {max(at_dialog) * 1000:.0f} ms")
    with fresh_world() as world, opened(world) as app:
        before = app.cpu()
        app.rest(20)
        print(f"idle: {(app.cpu() - before) / 20:.2%} of a core")
        world.server.play(paced(answer("".join(f"line {n}\n" for n in range(1500)) + workloads.END, 10)))
        app.after("go\r", "line 60")
        app.seen = b""
        took = app.wait(workloads.END)
        print(f"repaints while text arrives: {app.seen.count(b'[10;1H') / took:.1f} a second")


def delay():
    with fresh_world() as world, opened(world, "--tools", str(LAB)) as app:
        ended, asked = [], []

        def reply(request):
            asked.append(time.monotonic())
            *events, last = (
                asking(("lab.echo", {"text": str(len(asked))})) if len(asked) < 16 else answer(workloads.END)
            )
            return [*events, lambda: time.sleep(0.15), lambda: ended.append(time.monotonic()), last]

        world.server.fallback, typed = reply, time.monotonic()
        app.after("go\r", workloads.END)
        gaps = [(later - earlier) * 1000 for earlier, later in zip(ended, asked[1:], strict=False)]
        print(f"end of a reply to the next request: median {statistics.median(gaps):.0f} ms, worst {max(gaps):.0f} ms")
        print(f"Enter to the first request: {(asked[0] - typed) * 1000:.0f} ms")


def _stream(events, end):
    with fresh_world() as world, opened(world) as app:
        world.server.play(events)
        before = app.megabytes()
        return {"s": app.after("go\r", end), "MB": app.megabytes(), "MB added": app.megabytes() - before}


def _session(messages):
    with fresh_world() as world:
        session, size = workloads.long_session(world.workspace, messages)
        last = f"Answer-{messages // 2 - 1}."
        with opened(world, "--resume", session, settle=0) as app:
            figures = {"s to open": app.wait(last), "MB on disk": size / 2**20}
            if messages:
                app.rest(2.5)
                figures["s to scroll"] = statistics.median(app.after("\x1b[5~", "Question") for _ in range(9))
                app.terminal.child.setwinsize(30, 90)
                figures |= {"s to resize": app.after("", "Conversation"), "MB": app.megabytes()}
            return figures


def _timed(world, *words):
    started = time.monotonic()
    assert world.cli(*words).returncode == 0
    return time.monotonic() - started


def _sessions(count):
    with fresh_world() as world:
        workloads.many_sessions(world.workspace, count)
        return {
            "s to list": _timed(world, "sessions", "list"),
            "s to search": _timed(world, "sessions", "search", "bold"),
        }


def _tools(count):
    with fresh_world() as world:
        world.plugin("big.py", workloads.many_tools(count))
        world.server.play(
            asking(("tool_search", {"query": "chore 7"})), asking(("big.job7", {"name": "a"})), answer("ok")
        )
        return {"s for a turn": _timed(world, "run", "go", *world.on_mock)}


def _compare(title, measure, small, large, times=1):
    runs = [[measure(size) for _ in range(times)] for size in (small, large)]
    few, many = ({key: statistics.median(run[key] for run in each) for key in each[0]} for each in runs)
    figures = (
        f"{few[key]:.3g} → {many[key]:.3g} {key} (×{many[key] / few[key]:.1f})" for key in few if few[key] > 0.001
    )
    print(f"{title}, {small:,} → {large:,}: {'; '.join(figures)}", flush=True)


def growth():
    _compare("call, characters", lambda size: _stream(workloads.big_call(size), "Approve"), 100_000, 1_000_000)
    for shape in workloads.SHAPES:
        _compare(
            f"answer, {shape}", lambda n, s=shape: _stream(workloads.long_answer(s, n), workloads.END), 80_000, 800_000
        )
    _compare("messages", _session, 1000, 10_000)
    _compare("sessions", _sessions, 1000, 10_000)
    _compare("tools", _tools, 100, 1000)


def resume():
    _compare("messages", _session, 0, 10_000, times=3)


if __name__ == "__main__":
    for part in (keys, delay, growth, resume):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
