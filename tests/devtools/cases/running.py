"""Runs the cases of a file against the scripted server."""

import textwrap

from toolchat.devtools.cases.reading import read_cases
from toolchat.devtools.checks import prepare_checks, run_case

DEFINITIONS = [
    {"name": "find", "description": "Old words.", "parameters": {"type": "object"}},
    {"name": "erase", "description": "Erase.", "parameters": {"type": "object"}},
]


class Checker:
    def __init__(self, world, conversation):
        self.world = world
        self.conversation = conversation

    @classmethod
    async def open(cls, world, **options):
        conversation = await world.conversation(allow=("lab.*",), **options)
        await world.workspace.tools.load_all()
        return cls(world, conversation)

    async def run_file(self, *replies):
        cases = read_cases(self.world.folder / "cases.toml", self.world.workspace.tools.specs)
        await prepare_checks(cases, self.conversation)
        self.world.server.play(*replies)
        return await run_case(cases[-1], self.conversation)

    async def run(self, keys, *replies):
        self.world.write("cases.toml", f"[[case]]\n{textwrap.dedent(keys)}")
        return await self.run_file(*replies)
