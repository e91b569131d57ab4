"""Measures programs side by side on one mock, each in tmux and cut off from the network.

    tests/benchmarks/peers/install
    python -m tests.benchmarks.peers SCENARIO toolchat vibe codex [--runs 3] [--at-most 1.0]

The ratio is the first program's median over the best median of the others.
"""

import argparse
import statistics
import sys
import time

from tests.benchmarks.peers.mock import ARG_MARK, SENTINEL, TOOL_DONE
from tests.benchmarks.peers.programs import PEERS
from tests.benchmarks.peers.rig import Rig, isolate

GIVE_UP = 60  # seconds
NEVER = float("inf")


def start(rig, took):
    """seconds from launch until the prompt echoes a key"""
    return took


def memory(rig, took):
    """MB of the process tree after one short answer"""
    rig.send("bench-hi")
    return rig.rss_mb() if rig.wait(SENTINEL, GIVE_UP) else NEVER


def paced(rig, took):
    """CPU seconds to show 4,000 Markdown deltas that arrive at 200 a second"""
    rig.send("bench-paced")
    rig.wait_event("request", "paced")
    before = rig.cpu()
    follows = rig.wait(r"Section 2\d\b", 12, poll=0.05)
    ends = rig.wait(SENTINEL, GIVE_UP, poll=0.05)
    return rig.cpu() - before if follows and ends else NEVER


def long(rig, took):
    """seconds to show 20,000 Markdown deltas that arrive at once"""
    rig.send("bench-long")
    asked = rig.wait_event("request", "long")
    return (rig.wait(SENTINEL, GIVE_UP) or NEVER) - asked


def big(rig, took):
    """seconds from the burst of a 100 KB call until its approval prompt"""
    rig.send("bench-big")
    rig.wait_event("hold")
    time.sleep(0.6)
    if rig.name.startswith("toolchat") and ARG_MARK not in rig.screen():
        return NEVER  # Speed counts only with the arguments on screen as they stream.
    burst = rig.wait_event("burst")
    return (rig.wait(rig.peer.get("approval", TOOL_DONE), GIVE_UP) or NEVER) - burst


def measure(name, scenario, runs):
    figures = []
    with Rig(name, scenario.__name__) as rig:
        rig.start()  # Warms the disk cache.
        if not rig.ready(30):
            sys.exit(f"{name} did not start: {rig.shot('start')[-200:]!r}")
        time.sleep(2)
        for _ in range(runs):
            rig.log.write_text("")
            rig.start()
            took = rig.ready() or NEVER
            time.sleep(0 if scenario is start else rig.peer.get("settle", 2))
            figures.append(scenario(rig, took))
    return statistics.median(figures)


def main():
    scenarios = {scenario.__name__: scenario for scenario in (start, memory, paced, long, big)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("scenario", choices=scenarios)
    parser.add_argument("first", choices=PEERS)
    parser.add_argument("others", nargs="+", choices=PEERS)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--at-most", type=float, default=NEVER, help="exit 1 above this ratio")
    options = parser.parse_args()
    isolate()
    scenario = scenarios[options.scenario]
    figures = {
        name: measure(name, scenario, options.runs) for name in (options.first, *options.others)
    }
    best = min(figures[name] for name in options.others)
    ratio = figures[options.first] / best
    print(scenario.__doc__)
    listed = ", ".join(f"{name} {figure:.2f}" for name, figure in figures.items())
    print(f"ratio {ratio:.2f}: {listed}")
    sys.exit(0 if best < NEVER and ratio <= options.at_most else 1)


if __name__ == "__main__":
    main()
