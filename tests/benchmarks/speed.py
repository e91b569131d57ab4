"""Latency and growth, measured on the real app in a pseudo-terminal.

python -m tests.benchmarks.speed [keys] [delay] [growth] [resume]
"""

import math
import os
import select
import statistics
import sys
import time
from contextlib import contextmanager
from functools import partial

import psutil

from tests.benchmarks import fresh_world, workloads
from tests.benchmarks.workloads import END
from tests.support.server import answer, asking
from tests.support.terminal import Terminal
from tests.support.world import LAB

# No stream and no part of the screen has these letters, so seeing one means that its key echoed.
PROBES = "αβγδεζηθικλμνξοπρστυφχψω"
BACKSPACE = "\x7f"
PAGE_UP = "\x1b[5~"
# Every repaint of a scrolling answer moves the cursor to this row once.
REPAINT_MARK = b"[10;1H"

SETTLE_SECONDS = 2.5
IDLE_SECONDS = 20
TIMED_CALLS = 15
MEGABYTE = 2**20


class App:
    """Watches raw bytes, since emulating the screen would cost more than drawing it."""

    def __init__(self, terminal):
        self.terminal = terminal
        self.seen = b""
        self._process = psutil.Process(terminal.child.pid)

    def has_shown(self, text):
        return text.encode() in self.seen

    def wait_for(self, text, seconds=120):
        """Return the seconds until a text is seen, or None if it is not seen in time."""
        started = time.monotonic()
        descriptor = self.terminal.child.child_fd
        while not self.has_shown(text):
            seconds_left = started + seconds - time.monotonic()
            if seconds_left <= 0:
                return None
            readable, _, _ = select.select([descriptor], [], [], seconds_left)
            if readable:
                self.seen += os.read(descriptor, MEGABYTE)
        return time.monotonic() - started

    def time_keys(self, keys, text):
        """Type some keys, and return the seconds until a text is drawn."""
        self.seen = b""
        self.terminal.type(keys)
        seconds = self.wait_for(text)
        if seconds is None:
            sys.exit(f"{text!r} never appeared")
        return seconds

    def rest(self, seconds):
        """Go on reading, so that the app never waits for its terminal."""
        self.wait_for("\0", seconds)

    def read_megabytes(self):
        return sum(process.memory_info().rss for process in self._list_processes()) / MEGABYTE

    def read_cpu_seconds(self):
        times = [process.cpu_times() for process in self._list_processes()]
        return sum(each.user + each.system for each in times)

    def _list_processes(self):
        return [self._process, *self._process.children(recursive=True)]


@contextmanager
def started_app(world, *options):
    with Terminal(world, *world.on_mock, *options) as terminal:
        yield App(terminal)


@contextmanager
def settled_app(world, *options):
    with started_app(world, *options) as app:
        app.wait_for("mock")
        app.rest(SETTLE_SECONDS)
        yield app


def paced(events, per_second=200):
    started = time.monotonic()
    for number, event in enumerate(events):
        time.sleep(max(0, started + number / per_second - time.monotonic()))
        yield event


def in_ms(seconds):
    return f"{seconds * 1000:.0f} ms"


# Keys


def keys():
    measure_echo_while_loading()
    measure_echo("paced", lambda: paced(answer(workloads.text("mixed", 16_000), 4)), pause=0.3)
    measure_echo("long", partial(workloads.long_answer, "mixed", 80_000), repeats=6)
    measure_echo(
        "big",
        partial(workloads.big_call, 100_000),
        repeats=16,
        start="Receiving",
        end="Approve",
    )
    with fresh_world() as world, settled_app(world) as app:
        measure_idle(app)
        measure_repaints(world, app)


def measure_echo_while_loading(repeats=5):
    """Type from the first paint on, while the engine loads behind it."""
    delays = []
    for _ in range(repeats):
        with fresh_world() as world, started_app(world) as app:
            app.wait_for("mock")
            end = time.monotonic() + SETTLE_SECONDS
            while time.monotonic() < end:
                delays.append(time_probe(app, len(delays)))
                app.rest(0.03)
    report_echo("loading", delays)


def time_probe(app, number):
    probe = PROBES[number % len(PROBES)]
    seconds = app.time_keys(probe, probe)
    app.terminal.type(BACKSPACE)
    return seconds


def measure_echo(name, make_stream, *, repeats=1, start="Answering", end=END, pause=0.03):
    """Type a key after each pause, from when `start` is on the screen until `end` is."""
    delays = []
    delays_at_dialog = []
    for _ in range(repeats):
        with fresh_world() as world, settled_app(world) as app:
            world.server.play(make_stream())
            app.time_keys("go\r", start)
            while not app.has_shown(end):
                seconds = time_probe(app, len(delays) + len(delays_at_dialog))
                # If the stream was over, the key waited for the dialog to open.
                if app.has_shown("Approve"):
                    delays_at_dialog.append(seconds)
                else:
                    delays.append(seconds)
                app.wait_for(end, pause)

    report_echo(name, delays)
    if delays_at_dialog:
        report_echo("the opening dialog", delays_at_dialog)


def report_echo(name, delays):
    percentile_95 = sorted(delays)[math.ceil(len(delays) * 0.95) - 1]
    print(
        f"key to echo, {name}: median {in_ms(statistics.median(delays))}, "
        f"95th percentile {in_ms(percentile_95)}, worst {in_ms(max(delays))}, {len(delays)} keys",
        flush=True,
    )


def measure_idle(app):
    before = app.read_cpu_seconds()
    app.rest(IDLE_SECONDS)
    print(f"idle: {(app.read_cpu_seconds() - before) / IDLE_SECONDS:.2%} of a core")


def measure_repaints(world, app):
    lines = "".join(f"line {number}\n" for number in range(1500))
    world.server.play(paced(answer(lines + END, 10)))
    app.time_keys("go\r", "line 60")
    app.seen = b""
    seconds = app.wait_for(END)
    print(f"repaints while text arrives: {app.seen.count(REPAINT_MARK) / seconds:.1f} a second")


# Delay


def delay():
    asked_at = []
    ended_at = []

    def reply(request):
        asked_at.append(time.monotonic())
        if len(asked_at) <= TIMED_CALLS:
            *events, last = asking(("lab.echo", {"text": str(len(asked_at))}))
        else:
            *events, last = answer(END)
        return [*events, hold_last_event, last]

    def hold_last_event():
        time.sleep(0.15)
        ended_at.append(time.monotonic())

    with fresh_world() as world, settled_app(world, "--tools", str(LAB)) as app:
        world.server.fallback = reply
        typed_at = time.monotonic()
        app.time_keys("go\r", END)

    gaps = [asked - ended for ended, asked in zip(ended_at, asked_at[1:], strict=False)]
    print(
        f"end of a reply to the next request: median {in_ms(statistics.median(gaps))}, "
        f"worst {in_ms(max(gaps))}"
    )
    print(f"Enter to the first request: {in_ms(asked_at[0] - typed_at)}")


# Growth. Each measure takes a size, and returns figures under their units.


def growth():
    compare("call, characters", measure_call, 100_000, 1_000_000)
    for shape in workloads.SHAPES:
        compare(f"answer, {shape}", partial(measure_answer, shape), 80_000, 800_000)
    compare("messages", measure_long_session, 1000, 10_000)
    compare("sessions", measure_many_sessions, 1000, 10_000)
    compare("tools", measure_many_tools, 100, 1000)


def resume():
    compare("messages", measure_long_session, 0, 10_000, repeats=3)


def compare(title, measure, small_size, large_size, repeats=1):
    small = take_medians(measure, small_size, repeats)
    large = take_medians(measure, large_size, repeats)
    figures = [
        f"{small[unit]:.3g} → {large[unit]:.3g} {unit} (×{large[unit] / small[unit]:.1f})"
        for unit in small
        if small[unit] > 0.001
    ]
    print(f"{title}, {small_size:,} → {large_size:,}: {'; '.join(figures)}", flush=True)


def take_medians(measure, size, repeats):
    runs = [measure(size) for _ in range(repeats)]
    return {unit: statistics.median(run[unit] for run in runs) for unit in runs[0]}


def measure_call(characters):
    return measure_stream(workloads.big_call(characters), "Approve")


def measure_answer(shape, characters):
    return measure_stream(workloads.long_answer(shape, characters), END)


def measure_stream(events, end):
    with fresh_world() as world, settled_app(world) as app:
        world.server.play(events)
        before = app.read_megabytes()
        seconds = app.time_keys("go\r", end)
        after = app.read_megabytes()
    return {"s": seconds, "MB": after, "MB added": after - before}


def measure_long_session(messages):
    with fresh_world() as world:
        session_id, size = workloads.store_long_session(world, messages)
        with started_app(world, "--resume", session_id) as app:
            figures = {
                "s to open": app.wait_for(workloads.last_words(messages)),
                "MB on disk": size / MEGABYTE,
            }
            if messages:
                figures |= measure_moving_about(app)
    return figures


def measure_moving_about(app):
    app.rest(SETTLE_SECONDS)
    scrolls = [app.time_keys(PAGE_UP, "Question") for _ in range(9)]
    app.terminal.child.setwinsize(30, 90)
    resize = app.time_keys("", "sandbox")
    return {
        "s to scroll": statistics.median(scrolls),
        "s to resize": resize,
        "MB": app.read_megabytes(),
    }


def measure_many_sessions(count):
    with fresh_world() as world:
        workloads.store_many_sessions(world, count)
        return {
            "s to list": time_command(world, "sessions", "list"),
            "s to search": time_command(world, "sessions", "search", "bold"),
        }


def measure_many_tools(count):
    with fresh_world() as world:
        world.plugin("big.py", workloads.many_tools(count))
        world.server.play(
            asking(("tool_search", {"query": "chore 7"})),
            asking(("big.job7", {"name": "a"})),
            answer("ok"),
        )
        return {"s for a turn": time_command(world, "run", "go", *world.on_mock)}


def time_command(world, *words):
    started = time.monotonic()
    done = world.cli(*words)
    assert done.returncode == 0, done.stderr
    return time.monotonic() - started


def main(names):
    for part in (keys, delay, growth, resume):
        if not names or part.__name__ in names:
            part()


if __name__ == "__main__":
    main(sys.argv[1:])
