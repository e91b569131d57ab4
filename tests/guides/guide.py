"""Follows a guide of the manual as its reader would, with the page's own files and commands."""

import re
import subprocess
from collections import deque
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.support.terminal import Terminal

GUIDES = Path(__file__).parents[2] / "docs" / "guides"


@dataclass
class File:
    name: str
    text: str


@dataclass
class Command:
    line: str
    output: str | None
    """Here `...` stands for any text. A command that opens a screen has None."""


def read_steps(page):
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", page, re.MULTILINE | re.DOTALL):
        if language == "console":
            for line, output in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
                yield Command(line, output)
        elif language == "sh":
            yield from (Command(line, None) for line in block.splitlines())
        elif block.startswith("# "):
            yield File(block.split()[1], block)


def fits(expected, output):
    """Runs of spaces count as one, since a table's columns depend on its values."""
    parts = [re.escape(" ".join(part.split())) for part in expected.split("...")]
    return re.fullmatch(".*".join(parts), " ".join(output.split())) is not None


class Guide:
    """Takes the commands in the page's order, and saves each file when the page reaches it."""

    def __init__(self, world, name):
        self.page = (GUIDES / name).read_text()
        self.steps = deque(read_steps(self.page))
        self._world = world
        self._session_id = "ID"

    def quote(self, words):
        """Return words that the reader is told to type, if the page still has them."""
        assert words in self.page
        return words

    def save_files(self):
        while isinstance(self.steps[0], File):
            file = self.steps.popleft()
            self._world.write(file.name, file.text)

    def run(self, status=0):
        """Run the next command, and compare what it prints with the page."""
        command = self._take_command()
        done = subprocess.run(
            ["sh", "-c", command.line],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd=self._world.folder,
            env=self._world.variables,
            text=True,
            timeout=600,
        )
        assert fits(command.output, done.stdout), f"{command.line}\n{done.stdout}"
        assert done.returncode == status, done.stdout
        if "sessions list" in command.line:
            self._session_id = done.stdout.splitlines()[1].split()[0]

    @contextmanager
    def open(self):
        """Start the next command in a terminal, and quit it at the end."""
        command = self._take_command()
        with Terminal(self._world, program=["sh", "-c", f"exec {command.line}"]) as terminal:
            yield terminal
            terminal.quit()

    def _take_command(self):
        self.save_files()
        command = self.steps.popleft()
        return Command(re.sub(r"\bID\b", self._session_id, command.line), command.output)
