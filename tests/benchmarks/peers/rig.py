"""One peer in tmux (120x40) beside the mock, in a loopback-only network namespace."""

import contextlib
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

from tests.benchmarks.peers.programs import PEERS, PORT, ROOT

TICK = os.sysconf("SC_CLK_TCK")


def isolate():
    """Execute this program again under `unshare -n` with only loopback up."""
    if os.environ.get("RIG_ISOLATED") != "1":
        os.execvpe(
            "unshare",
            ["unshare", "-n", sys.executable, *sys.orig_argv[1:]],
            {**os.environ, "RIG_ISOLATED": "1"},
        )
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)


class Rig:
    def __init__(self, name, tag="run"):
        assert os.environ.get("RIG_ISOLATED") == "1", "call isolate() first"
        self.name = name
        self.peer = PEERS[name]
        self.pid = None
        self.dir = ROOT / "runs" / f"{name}-{tag}"
        shutil.rmtree(self.dir, ignore_errors=True)
        self.home = self.dir / "home"
        self.work = self.dir / "work"
        self.log = self.dir / "mock.jsonl"
        for d in (self.home, self.work, self.dir / "tmp"):
            d.mkdir(parents=True)
        self.log.touch()
        for rel, text in self.peer.get("files", {}).items():
            (self.home / rel).parent.mkdir(parents=True, exist_ok=True)
            (self.home / rel).write_text(
                text.replace("@WORK@", str(self.work)).replace("@HOME@", str(self.home))
            )
        self.env = {
            "HOME": str(self.home),
            "PATH": f"{ROOT}/rt/bin:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "SHELL": "/bin/bash",
            "TERM": "xterm-256color",
            "TMPDIR": str(self.dir / "tmp"),
            "TMUX_TMPDIR": str(self.dir),
            "DO_NOT_TRACK": "1",
            "HTTPS_PROXY": f"http://127.0.0.1:{PORT}",  # The mock refuses it.
            "NO_PROXY": "127.0.0.1,localhost",
            **self.peer.get("env", {}),
        }
        self._start_mock()
        self._start_tmux()

    def _start_mock(self):
        command = [sys.executable, Path(__file__).with_name("mock.py")]
        command += ["--port", str(PORT), "--log", self.log, "--workdir", self.work]
        command += ["--tools", json.dumps(self.peer.get("tools", {}))]
        with (self.dir / "mock.err").open("w") as errors:
            self.mock = subprocess.Popen(command, stderr=errors)
        for _ in range(200):
            with socket.socket() as s:
                if s.connect_ex(("127.0.0.1", PORT)) == 0:
                    break
            time.sleep(0.03)

    def _start_tmux(self):
        # A private TMUX_TMPDIR makes this server start inside this namespace.
        size = ["-x", "120", "-y", "40"]
        self.tmux("-f", "/dev/null", "new-session", "-d", "-s", "p", *size, "sleep 3600")
        self.tmux("set", "-g", "status", "off")
        self.tmux("set", "-g", "remain-on-exit", "on")
        self.tmux("set", "-g", "escape-time", "0")
        self.server = int(self.tmux("display", "-p", "#{pid}"))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        os.kill(self.server, signal.SIGTERM)
        self.mock.terminate()
        self.mock.wait()

    def tmux(self, *args):
        return subprocess.run(
            ["tmux", "-L", "peers", *args],
            env=self.env,
            capture_output=True,
            text=True,
            errors="replace",
        ).stdout

    def run(self, cmd):
        """Run a non-interactive command in the peer's environment."""
        r = subprocess.run(
            cmd,
            shell=True,
            env=self.env,
            cwd=self.work,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=60,
        )
        return r.stdout + r.stderr

    def start(self):
        self.kill()
        if "setup" in self.peer:
            self.run(self.peer["setup"])
        self.started = time.time()
        self.tmux("respawn-pane", "-k", "-t", "p", "-c", str(self.work), f"exec {self.peer['cmd']}")
        self.pid = int(self.tmux("display", "-p", "-t", "p", "#{pane_pid}"))

    def ready(self, timeout=60):
        """Seconds from launch until the prompt is drawn and echoes a typed probe."""
        if not self.wait(self.peer["ready"], timeout):
            return None
        for _ in range(10):
            self.type("qzx")
            if seen := self.wait("qzx", 3):
                self.keys(*["BSpace"] * 12)
                return seen - self.started
        return None

    def screen(self):
        return self.tmux("capture-pane", "-p", "-t", "p")

    def shot(self, label):
        text = "\n".join(
            line.rstrip() for line in self.screen().splitlines() if line.strip(" │┃▌▏▕")
        )
        (self.dir / f"{label}.txt").write_text(text + "\n")
        return text

    def type(self, text):
        self.tmux("send-keys", "-t", "p", "-l", text)

    def keys(self, *names):
        self.tmux("send-keys", "-t", "p", *names)

    def send(self, text):
        self.type(text)
        time.sleep(0.6)  # so that Enter is not taken for part of a paste
        self.keys(self.peer.get("submit", "Enter"))

    def wait(self, pattern, timeout, poll=0.03):
        """Time at which `pattern` was first on screen, or None."""
        start = time.time()
        while (spent := time.time() - start) < timeout:
            if re.search(pattern, self.screen()):
                return time.time()
            time.sleep(poll if spent < 3 else max(poll, 0.1))
        return None

    def events(self, kind, scenario=None):
        rows = [
            json.loads(line)
            for line in self.log.read_text().splitlines(True)
            if line.endswith("\n")
        ]
        return [r for r in rows if r["event"] == kind and scenario in (None, r.get("scenario"))]

    def wait_event(self, kind, scenario=None, timeout=40):
        end = time.time() + timeout
        while time.time() < end:
            if found := self.events(kind, scenario):
                return found[-1]["t"]
            time.sleep(0.05)
        return None

    def tree(self):
        """{pid: /proc/pid/stat fields after the name} for the peer and its descendants."""
        stats = {}
        for pid in filter(str.isdigit, (each.name for each in Path("/proc").iterdir())):
            with contextlib.suppress(OSError):
                stats[int(pid)] = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
        mine = [self.pid] if self.pid in stats else []
        for pid in mine:
            mine += [p for p, s in stats.items() if int(s[1]) == pid]
        return {p: stats[p] for p in mine}

    def cpu(self):
        return sum(sum(map(int, s[11:15])) for s in self.tree().values()) / TICK

    def rss_mb(self):
        return round(
            sum(int(s[21]) for s in self.tree().values()) * os.sysconf("SC_PAGESIZE") / 2**20
        )

    def kill(self):
        """SIGKILL the tree this rig started, by PID."""
        for pid in self.tree():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self.pid = None
