"""fs.search beside `grep -r`, on a generated tree.

python -m tests.benchmarks.search [FILES]
"""

import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from toolchat import Context
from toolchat.sdk.paths import PathFilter
from tools import fs

FILES_IN_A_FOLDER = 100
LINES_IN_A_FILE = 20
RUNS = 3
PATTERNS = ["needle", r"\bneed\w+"]
IGNORED = ["*.log", "*.pyc", "build/", "dist/", "node_modules/", ".venv/"]


def make_tree(root, file_count):
    seeded = random.Random(1)
    lines = [f"total_{n} = price({n}) * count + {seeded.random():.6f}\n" for n in range(1000)]
    for number in range(file_count):
        folder = root / f"package{number // FILES_IN_A_FOLDER:04}"
        folder.mkdir(exist_ok=True)
        file = folder / f"module{number}.py"
        file.write_text("".join(seeded.choices(lines, k=LINES_IN_A_FILE)))
    file.write_text("needle\n")


def cpu_seconds():
    times = os.times()
    return times.user + times.system + times.children_user + times.children_system


def measure(label, search):
    elapsed = []
    cpu = []
    for _ in range(RUNS):
        started = time.monotonic()
        cpu_before = cpu_seconds()
        assert "needle" in search()
        elapsed.append(time.monotonic() - started)
        cpu.append(cpu_seconds() - cpu_before)
    print(f"{label}: {statistics.median(elapsed):.2f} s, {statistics.median(cpu):.2f} s of CPU")


def main(file_count=200_000):
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        make_tree(root, file_count)
        for pattern in PATTERNS:
            command = ["grep", "-rnE", pattern, root]
            measure(f"grep {pattern}", partial(subprocess.check_output, command, text=True))
            plain = Context(workspace=root)
            measure(f"fs.search {pattern}", partial(fs.search, pattern, plain, root))

        (root / ".gitignore").write_text("\n".join(IGNORED))
        guarded = Context(workspace=root, _denied=[PathFilter("(?:.*/)?private", absolute=False)])
        measure("with .gitignore and a deny rule", partial(fs.search, "needle", guarded, root))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
