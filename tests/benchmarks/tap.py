"""What the real `toolchat tap` costs a program, beside a direct connection and mitmproxy.

python -m tests.benchmarks.tap [--mitmdump PATH] [delay] [streams] [memory] [store]
"""

import argparse
import asyncio
import json
import shutil
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import partial

from tests.benchmarks import fresh_world
from tests.benchmarks.tap_rig import (
    MEGABYTE,
    Agent,
    open_direct,
    open_mitmproxy,
    open_tap,
    open_upstream,
)

TAPS = {"tap --no-ui": False, "tap": True}
SIZES = (2_000, 100_000, 1_000_000)
# With no pause, the record of one request is still being made when the next one comes.
PAUSES = (0.1, 0)
ROUNDS = 4
REQUESTS_A_ROUND = 15
STREAMS = 50
STREAM_WORDS = 500
MEMORY_MARKS = (100, 250, 500, 750, 1000)
STORE_TURNS = (100, 200)


@contextmanager
def open_fresh_tap(upstream, *, has_ui):
    with fresh_world() as world, open_tap(world, upstream, has_ui=has_ui) as way:
        yield way


def measure_delay(upstream, mitmdump):
    """The ways take turns, so that a drift of the machine meets them all."""
    openers = {"direct": open_direct}
    if mitmdump:
        openers["mitmproxy"] = partial(open_mitmproxy, mitmdump)
    openers |= {name: partial(open_fresh_tap, has_ui=has_ui) for name, has_ui in TAPS.items()}
    print("First byte in ms, median (95th percentile); for all but direct, what is added to it")
    with ExitStack() as stack:
        ways = {name: stack.enter_context(opener(upstream)) for name, opener in openers.items()}
        for pause in PAUSES:
            for size in SIZES:
                samples = {name: [] for name in ways}
                for number in range(ROUNDS):
                    for name, way in ways.items():
                        samples[name] += time_round(way, f"r{number}", size, pause)
                print(f"  {size // 1000} KB, {pause} s apart: {describe_delays(samples)}")


def time_round(way, name, size, pause):
    with closing(Agent(way, name, size)) as agent:
        agent.ask()  # This opens the connection to the upstream.
        samples = []
        for _ in range(REQUESTS_A_ROUND):
            time.sleep(pause)
            samples.append(agent.ask()[0] * 1000)
    way.wait_until_idle()
    return samples


def describe_delays(samples):
    parts = []
    for name, times in samples.items():
        base = 0 if name == "direct" else statistics.median(samples["direct"])
        slow = statistics.quantiles(times, n=20)[-1]
        parts.append(f"{name} {statistics.median(times) - base:.1f} ({slow - base:.1f})")
    return ", ".join(parts)


def run_streams(way):
    """Return the text of each reply, and the seconds for all. A changed byte raises an error."""

    def stream(number):
        with closing(Agent(way, f"s{number}", SIZES[0])) as agent:
            return agent.ask(STREAM_WORDS, pause=0.01)[1]

    started = time.monotonic()
    with ThreadPoolExecutor(STREAMS) as pool:
        return list(pool.map(stream, range(STREAMS))), time.monotonic() - started


def measure_streams(upstream, mitmdump):
    print(f"{STREAMS} streams at once, each of {STREAM_WORDS} deltas at 100 a second")
    with open_direct(upstream) as way:
        print(f"  direct: {run_streams(way)[1]:.1f} s")
    if mitmdump:
        with open_mitmproxy(mitmdump, upstream) as way:
            print(f"  mitmproxy: {run_streams(way)[1]:.1f} s")
    for name, has_ui in TAPS.items():
        with fresh_world() as world:
            with open_tap(world, upstream, has_ui=has_ui) as way:
                texts, seconds = run_streams(way)
                lag = way.wait_until_idle()
            exports = asyncio.run(export_all(world))
        whole = sum(any(text.strip() in export for export in exports) for text in texts)
        print(
            f"  {name}: {seconds:.1f} s, every byte the same; the record ends {lag:.1f} s later, "
            f"with {whole} whole replies in {len(exports)} sessions"
        )


async def export_all(world):
    library = (await world.open()).sessions
    try:
        return [await library.export(each, "json") for each in await library.list_sessions()]
    finally:
        await world.close()


def list_ids(world):
    return [each["id"] for each in json.loads(world.cli("sessions", "list", "--json").stdout)]


def measure_memory(upstream, mitmdump):
    print(f"MB of toolchat's processes after {MEMORY_MARKS} requests of 20 KB and more")
    for name, has_ui in TAPS.items():
        for turns in (1, 10, 250):
            with fresh_world() as world:
                with open_tap(world, upstream, has_ui=has_ui) as way:
                    figures = " ".join(f"{each:.0f}" for each in follow_memory(way, turns))
                sessions = len(list_ids(world))
            print(f"  {name}, {turns} to a conversation: {figures} ({sessions} sessions)")


def follow_memory(way, turns):
    count = 0
    while count < MEMORY_MARKS[-1]:
        with closing(Agent(way, f"m{count}", 20_000)) as agent:
            for _ in range(turns):
                agent.ask()
                count += 1
                if count in MEMORY_MARKS:
                    way.wait_until_idle()
                    yield way.read_megabytes()


def measure_store(upstream, mitmdump):
    print("The store after one conversation that starts at 100 KB, and grows by 1 KB a turn")
    for turns in (1, *STORE_TURNS):
        with fresh_world() as world:
            with (
                open_tap(world, upstream, has_ui=False) as way,
                closing(Agent(way, "g", SIZES[1])) as agent,
            ):
                for _ in range(turns):
                    agent.ask()
            files = [path for path in world.folders.data.rglob("*") if path.is_file()]
            stored = sum(path.stat().st_size for path in files)
        print(
            f"  {turns} turns: {agent.sent_bytes / MEGABYTE:.2f} MB sent, "
            f"{agent.new_bytes / MEGABYTE:.2f} MB new, {stored / MEGABYTE:.2f} MB stored"
        )


MEASURES = {
    "delay": measure_delay,
    "streams": measure_streams,
    "memory": measure_memory,
    "store": measure_store,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mitmdump", default=shutil.which("mitmdump"))
    parser.add_argument("measures", nargs="*", metavar="|".join(MEASURES))
    arguments = parser.parse_args()
    if not set(arguments.measures) <= set(MEASURES):
        parser.error(f"The measures are {', '.join(MEASURES)}.")
    if not arguments.mitmdump:
        print("mitmproxy is left out. Install it anywhere, and give --mitmdump PATH.")
    with open_upstream() as upstream:
        for name in arguments.measures or MEASURES:
            MEASURES[name](upstream, arguments.mitmdump)


if __name__ == "__main__":
    main()
