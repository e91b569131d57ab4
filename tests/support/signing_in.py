"""A world with a server that wants a sign-in, under the name `crm`."""

import asyncio
import json
import sys
import time

import httpx2

from tests.support.oauth_server import approve
from tests.support.world import MemoryKeyring
from tests.support.world import approve as approve_call
from toolchat.providers.credentials import Keyring

# It follows every redirect, as does a browser whose user agrees.
BROWSER = f"{sys.executable} -Sc 'import sys, urllib.request as r; r.urlopen(sys.argv[1])' %s"


async def agree_in_browser(pending):
    callback = await asyncio.to_thread(approve, pending.address)
    await asyncio.to_thread(httpx2.get, callback, trust_env=False, verify=False)


class User:
    def __init__(self, world, server):
        self.world = world
        self.server = server
        self.keyring = MemoryKeyring()
        world.keyring = Keyring(self.keyring)
        world.variables["BROWSER"] = "true"
        self.describe()

    def describe(self, **entry):
        servers = {"mcpServers": {"crm": {"url": self.server.url} | entry}}
        self.file = self.world.write("servers.json", json.dumps(servers))

    @property
    def options(self):
        return {"mcp": (self.file,), "tools": ()}

    async def open(self):
        return await self.world.open(**self.options)

    async def log_in(self, attend=agree_in_browser, name="crm"):
        """Sign in from a workspace of its own, as `toolchat auth login` does."""
        workspace = await self.open()
        shown = asyncio.Queue()

        async def attend_once_shown():
            await attend(await shown.get())

        attending = asyncio.create_task(attend_once_shown())
        signing_in = asyncio.create_task(workspace.sign_in.log_in(name, shown.put_nowait))
        try:
            await asyncio.wait([attending, signing_in], return_when=asyncio.FIRST_COMPLETED)
            if attending.done():
                attending.result()
            await signing_in
        finally:
            attending.cancel()
            signing_in.cancel()

    async def log_out(self):
        return await (await self.open()).sign_in.log_out("crm")

    async def connect(self):
        """Start a toolchat, and return its conversation once the server has loaded or failed."""
        conversation = await self.world.conversation(approve_call, **self.options)
        await self.world.workspace.tools.load_all()
        return conversation

    async def load(self):
        await self.connect()
        (namespace,) = self.world.workspace.tools.namespaces
        return namespace

    def slow_down_keyring(self):
        """Leave room for another toolchat between a read and the write that follows it."""
        write = self.keyring.set_password

        def write_late(*arguments):
            time.sleep(0.1)
            write(*arguments)

        self.keyring.set_password = write_late

    def expire_token(self):
        ((key, value),) = self.keyring.passwords.items()
        stored = json.loads(value)
        stored["tokens"]["expires_at"] = 1
        self.keyring.passwords[key] = json.dumps(stored)
