"""A home folder, a workspace and a scripted server, and ways to run toolchat in them."""

import asyncio
import subprocess
import sys
import textwrap
import time
from pathlib import Path

from tests.support.server import Server, answer, asking
from toolchat import paths
from toolchat.config.reading import read_config
from toolchat.config.settings import Options, choose_server
from toolchat.engine.approval import Answer
from toolchat.engine.chat import Chat

LAB = Path(__file__).with_name("plugins")
KEY = "sk-canary-5f1c9a7e3b2d4086"


def isolated_environment(home):
    folders = {f"XDG_{kind.upper()}_HOME": str(home / kind) for kind in ("config", "data")}
    return folders | {"HOME": str(home), "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring"}


async def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        await asyncio.sleep(0.01)


class World:
    def __init__(self, root):
        self.root, self.home, self.workspace = root, root / "home", root / "home" / "work"
        self.workspace.mkdir(parents=True)
        self.server, self.chats, self.events, self.questions = Server(), [], [], []

    def write(self, name, text):
        path = self.workspace / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())
        return path

    def configure(self, text):
        return self.write(paths.config_file(), text)

    def plugin(self, name, source):
        return self.write(paths.config_folder() / "tools" / name, "from toolchat import *\n" + textwrap.dedent(source))

    @property
    def runs(self):
        log = self.workspace / "runs.log"
        return log.read_text().splitlines() if log.exists() else []

    def launch(self, *, shipped=False, **options):
        """With the lab's tools, or with the shipped ones."""
        defaults = {"base_url": self.server.url, "model": "mock", "workspace": self.workspace}
        tools = {} if shipped else {"no_builtin": True, "tools": (LAB,)}
        chosen, config = Options(**defaults | tools | options), read_config()
        return chosen, config, choose_server(chosen, config)

    def chat(self, approver=None, **options):
        chat = Chat(*self.launch(**options))
        chat.listener = self.events.append

        async def ask(question):
            self.questions.append(question)
            return Answer(approver, question) if isinstance(approver, str) else await approver(question)

        chat.approver = ask if approver else None
        self.chats.append(chat)
        return chat

    async def turn(self, chat, *calls):
        """One reply with these calls, then an answer. Returns what the model was told of them."""
        self.server.play(asking(*calls), answer("ok"))
        await chat.send("go")
        return self.server.results[-len(calls) :]

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    def cli(self, *words, stdin=""):
        command = [sys.executable, "-m", "toolchat", *map(str, words)]
        done = subprocess.run(command, input=stdin, cwd=self.workspace, capture_output=True, text=True, timeout=600)
        assert "Traceback (most recent" not in done.stderr, done.stderr
        return done

    @property
    def on_mock(self):
        return ["--base-url", self.server.url, "--model", "mock"]
