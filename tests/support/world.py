"""An account, a workspace and a scripted server, with ways to run toolchat in them."""

import subprocess
import sys
import textwrap
from pathlib import Path

from tests.support.environment import write_file
from tests.support.server import answer, asking
from toolchat.config.options import Options
from toolchat.config.settings import Settings
from toolchat.core.approval import Approve, Deny
from toolchat.engine.workspace import Workspace
from toolchat.providers.credentials import Keyring
from toolchat.util.environment import Environment

# The lab's tools append a line to runs.log in the workspace whenever they run.
LAB = Path(__file__).with_name("plugins")


async def approve(request):
    return Approve(request)


async def deny(request):
    return Deny()


class MemoryKeyring:
    def __init__(self):
        self.passwords = {}

    def get_password(self, service, account):
        return self.passwords.get((service, account))

    def set_password(self, service, account, password):
        self.passwords[service, account] = password

    def delete_password(self, service, account):
        del self.passwords[service, account]


class World:
    def __init__(self, environment, server):
        self.server = server
        self.folders = environment.folders
        self.variables = dict(environment.variables)
        """A test may change these until it starts toolchat."""
        self.keyring = Keyring(MemoryKeyring())
        self.folder = self.folders.home / "work"
        self.folder.mkdir(parents=True)
        self.events = []
        self.approval_requests = []
        self.workspaces = []

    # Files

    def write(self, name, content):
        return write_file(self.folder / name, content)

    def configure(self, text):
        return write_file(self.folders.config_file, text)

    def plugin(self, name, source):
        source = "from toolchat import *\n" + textwrap.dedent(source)
        return write_file(self.folders.plugins / name, source)

    @property
    def runs(self):
        log = self.folder / "runs.log"
        if not log.exists():
            return []
        return log.read_text().splitlines()

    # In this process

    def settings(self, *, shipped=False, **options):
        """Launch on the scripted server, with the lab's tools or else with the shipped ones."""
        defaults = {"base_url": self.server.url, "model": "mock", "workspace": self.folder}
        if not shipped:
            defaults |= {"no_builtin": True, "tools": (LAB,)}
        environment = Environment(dict(self.variables), self.folders)
        return Settings.load(Options(**defaults | options), environment)

    async def open(self, **options):
        workspace = await Workspace.open(self.settings(**options), keyring=self.keyring)
        self.workspaces.append(workspace)
        return workspace

    @property
    def workspace(self):
        """This is the workspace that was opened last."""
        return self.workspaces[-1]

    async def conversation(self, approver=None, **options):
        """Open a workspace, and start a conversation whose events and requests are kept here."""

        async def keep_and_ask(request):
            self.approval_requests.append(request)
            return await approver(request)

        workspace = await self.open(**options)
        conversation = workspace.new_conversation(keep_and_ask if approver else None)
        conversation.subscribe(self.events.append)
        return conversation

    async def turn(self, conversation, *calls):
        """Play a reply with these calls and then an answer. Return what the model was told."""
        self.server.play(asking(*calls), answer("ok"))
        await conversation.send("go")
        return self.server.results[-len(calls) :]

    def events_of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    async def close(self):
        """Close the workspaces that are open, as when toolchat ends."""
        while self.workspaces:
            await self.workspaces.pop().close()

    # In a process of its own

    @property
    def on_mock(self):
        return ["--base-url", self.server.url, "--model", "mock"]

    def cli(self, *words, stdin=""):
        done = subprocess.run(
            [sys.executable, "-m", "toolchat", *map(str, words)],
            input=stdin,
            cwd=self.folder,
            env=self.variables,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert "Traceback (most recent" not in done.stderr, done.stderr
        return done

    def read_log(self):
        log = self.folders.data / "toolchat.log"
        return log.read_text() if log.exists() else ""
