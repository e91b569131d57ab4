"""The tap's app under Textual's pilot, with the test in the role of the tapped program."""

import asyncio
import json
import sys
import textwrap
from contextlib import asynccontextmanager
from functools import partial
from urllib.parse import urlsplit

from tests.support.pilot import Driver
from tests.support.server import answer
from tests.support.waiting import until
from toolchat.engine.workspace import Workspace
from toolchat.tap.options import TapOptions, Upstreams
from toolchat.ui.tap.app import TapApp

PROGRAM_KEY = "sk-of-the-program-0123456789"
ORDER = {"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]}
TOOLS = [
    {"type": "function", "function": {"name": name, "description": summary, "parameters": ORDER}}
    for name, summary in [("get_order", "Look an order up."), ("cancel_order", "Cancel an order.")]
]


def request(text, *later):
    messages = [
        {"role": "system", "content": "You work for the teapot shop."},
        {"role": "user", "content": text},
        *later,
    ]
    return {"model": "their-model", "stream": True, "tools": TOOLS, "messages": messages}


def exchange(name, arguments, result):
    """Make the messages that a program adds once it has run the first call of a reply."""
    function = {"name": name, "arguments": json.dumps(arguments)}
    call = {"id": "c0", "type": "function", "function": function}
    return [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c0", "content": result},
    ]


def python(source):
    return (sys.executable, "-c", textwrap.dedent(source))


class TapDriver(Driver):
    def __init__(self, pilot, world):
        super().__init__(pilot, world)
        self.screen = self.app.tap_screen
        self.composer = self.screen.composer

    @property
    def shown(self):
        return self.app.front.shown.conversation

    @property
    def is_in_chat(self):
        return self.app.chat_screen.is_active

    async def wait_until_ready(self):
        await until(lambda: self.composer.completer)

    async def see_no(self, text):
        await until(lambda: text not in self.text)

    async def post(self, body, path="/chat/completions"):
        """Send a request through the relay, and return all that comes back. Cancelling hangs up."""
        address = urlsplit(self.app.front.tap.variables["OPENAI_BASE_URL"])
        content = json.dumps(body)
        head = [
            f"POST {address.path}{path} HTTP/1.1",
            f"Host: {address.netloc}",
            f"Authorization: Bearer {PROGRAM_KEY}",
            "Content-Type: application/json",
            f"Content-Length: {len(content)}",
            "Connection: close",
        ]
        reader, writer = await asyncio.open_connection(address.hostname, address.port)
        try:
            writer.write("\r\n".join([*head, "", content]).encode())
            return (await reader.read()).decode()
        finally:
            writer.close()

    def start_post(self, body):
        return asyncio.create_task(self.post(body))

    async def converse(self, text):
        """Have a conversation of one message, whose answer is `Re: TEXT`."""
        roster = self.app.front.roster
        count = len(roster.conversations)
        self._world.server.play(answer(f"Re: {text}"))
        await self.post(request(text))
        await until(lambda: len(roster.conversations) > count and not roster.latest.is_busy)


def make_tap_app(world, command=(), *, upstream=None, **options):
    upstream = upstream or world.server.url
    tap = TapOptions(
        upstreams=Upstreams(openai=upstream, anthropic=upstream),
        is_gated="ask" in options or "deny" in options,
        command=command,
    )
    open_workspace = partial(Workspace.open, keyring=world.keyring)
    settings = world.settings(**{"model": None} | options)
    return TapApp(settings, tap, open_workspace=open_workspace)


@asynccontextmanager
async def tapped(world, command=(), size=(120, 35), **options):
    app = make_tap_app(world, command, **options)
    async with app.run_test(size=size, notifications=True) as pilot:
        driver = TapDriver(pilot, world)
        await driver.wait_until_ready()
        yield driver
