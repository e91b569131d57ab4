"""Sets up `hinted_server.py`, whose tools have hints and can be changed while it runs."""

import json
import sys
from pathlib import Path

from tests.support.waiting import until

SERVER = Path(__file__).with_name("hinted_server.py")

STATUS = ("desk.status", {})
ADD = ("desk.add", {})
PUT = ("desk.put", {})
SEND = ("desk.send", {})

_HINTS = {
    "status": {"readOnlyHint": True},
    "add": {"destructiveHint": False},
    "put": {"destructiveHint": True, "idempotentHint": True},
    "send": {},
}


class Desk:
    def __init__(self, world, **entry):
        self._world = world
        self._file = world.folders.home / "desk.json"
        self._tools = {
            name: {"name": name, "inputSchema": {"type": "object"}, "annotations": hints}
            for name, hints in _HINTS.items()
        }
        self._save()
        self.options = {"mcp": (world.folders.home / "servers.json",)}
        self.configure(**entry)

    def configure(self, *more_words, **entry):
        args = [str(SERVER), str(self._file), *more_words]
        servers = {"desk": {"command": sys.executable, "args": args, **entry}}
        self.options["mcp"][0].write_text(json.dumps({"mcpServers": servers}))

    def edit(self, name, **fields):
        """Change a tool, or add one."""
        self._tools.setdefault(name, {"name": name, "inputSchema": {"type": "object"}})
        self._tools[name].update(fields)
        self._save()

    async def change(self, name, **fields):
        """Edit a tool, and wait until the open workspace has heard of it."""
        self.edit(name, **fields)
        tools = self._world.workspace.tools
        await until(lambda: self._tools[name] in [spec.listed for spec in tools.specs])

    async def launch(self, approver=None, **options):
        conversation = await self._world.conversation(approver, **self.options | options)
        await self._world.workspace.tools.load_all()
        return conversation

    async def relaunch(self, approver=None, **options):
        await self._world.close()
        return await self.launch(approver, **options)

    def spec(self, name):
        return next(spec for spec in self._world.workspace.tools.specs if spec.name == name)

    async def adopt(self):
        await self._world.workspace.effects.adopt(self._world.workspace.tools.specs)

    def _save(self):
        draft = self._file.with_suffix(".new")
        draft.write_text(json.dumps(list(self._tools.values())))
        draft.replace(self._file)
