"""A harness whose plugins can reach a scripted user."""

import asyncio
from dataclasses import replace

from tests.support.waiting import until
from tests.toolsets.harness import Harness
from toolchat.toolsets.catalog import Catalog
from toolchat.toolsets.console import Console

KEY = "sk-0123456789abcdefghij"
HELPERS = """
    import asyncio, atexit, logging, subprocess, threading
    from pathlib import Path

    def _note(word):
        with open("notes", "a") as file:
            file.write(f"{word} ")

    def _wait_for(name):
        while not Path(name).exists():
            time.sleep(0.01)
"""


class ScriptedDebugger:
    def __init__(self):
        self.commands = asyncio.Queue()
        self.pauses = []
        self.times_left = 0

    @property
    def output(self):
        return "".join(pause.output for pause in self.pauses)

    def type(self, *commands):
        for command in commands:
            self.commands.put_nowait(command)

    async def ask(self, pause):
        self.pauses.append(pause)
        return await self.commands.get()

    def leave(self):
        self.times_left += 1


class Life(Harness):
    def __init__(self, root, environment):
        super().__init__(root, environment)
        environment.masker.add(KEY)
        self.debugger = ScriptedDebugger()
        self.console = Console(self.events.append)
        self.console.debugger = self.debugger
        self.environment = replace(self.environment, console=self.console)
        self.catalog = Catalog(self.environment, self.events.append)

    async def start(self, source):
        self.plugin("own.py", HELPERS + source)
        await self.load()

    @property
    def notes(self):
        notes = self.workspace / "notes"
        return notes.read_text().split() if notes.exists() else []

    async def begin(self, tool, **context):
        """Start a call, and return its task once the tool has made a note."""
        count = len(self.notes)
        task = asyncio.create_task(self.run(await self.validate(tool), **context))
        await until(lambda: len(self.notes) > count)
        return task

    def touch(self, name):
        (self.workspace / name).touch()
