"""Flows in memory, which stand in for the relay, and a recorder to give them to."""

import asyncio
import json

from tests.support.server import sse
from toolchat.tap.flow import FlowError, ProgramRequest, UpstreamReply
from toolchat.tap.recorder import Recorder

UPSTREAM = "http://127.0.0.1:9/v1"
PATHS = {"chat": "/chat/completions", "responses": "/responses", "messages": "/messages"}


class FakeFlow:
    """A flow, held or not, which gets the next of `replies` for each request.

    A reply is a list of events, a JSON object, bytes, or (status, any of those). In a list, bytes
    come as they are, an asyncio.Event is waited for, and a FlowError is raised.
    """

    def __init__(self, body, *replies, api="chat", secrets=(), upstream=UPSTREAM):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        url = upstream + PATHS[api]
        self.request = ProgramRequest(api=api, url=url, body=data, secrets=tuple(secrets))
        self.is_over = False
        self.resent = []
        self.released = None
        self.refusal = None
        self._replies = list(replies)
        self._received = b""

    async def receive(self):
        reply = self._replies.pop(0)
        if isinstance(reply, FlowError):
            raise reply
        status, reply = reply if isinstance(reply, tuple) else (200, reply)
        if isinstance(reply, dict):
            reply = json.dumps(reply).encode()
        if isinstance(reply, bytes):
            items = [reply]
        else:
            items = list(reply)
            if self.request.api == "chat":
                items.append(b"data: [DONE]\n\n")
        self._received = b""
        return UpstreamReply(status=status, chunks=self._play(items))

    async def _play(self, items):
        for count, item in enumerate(items, 1):
            if isinstance(item, FlowError):
                raise item
            if isinstance(item, asyncio.Event):
                await item.wait()
                continue
            chunk = item if isinstance(item, bytes) else sse([item]).encode()
            self._received += chunk
            await asyncio.sleep(0)
            yield count / 100, chunk

    async def resend(self, body):
        self.resent.append(json.loads(body))

    async def release(self, body=None):
        self.released = self._received if body is None else body
        self.is_over = True

    async def refuse(self, message):
        self.refusal = message
        self.is_over = True


class Watcher:
    """A recorder, with all that it has published."""

    def __init__(self, workspace):
        self.library = workspace.sessions
        self.events = []
        self.changes = []
        self.recorder = Recorder(workspace.parts, self.events.append, self.changes.append)

    @property
    def conversations(self):
        return self.recorder.conversations

    async def watch(self, body, reply, **options):
        await self.recorder.watch(FakeFlow(body, reply, **options))

    async def read(self, number=0, kind=object):
        """Return the events of one conversation, as the library has them."""
        records = await self.library.read_records(self.conversations[number].id)
        return [record.event for record in records if isinstance(record.event, kind)]


def chat(*messages, tools=("get_order",), **fields):
    """Make a Chat request. A string is a message of the user."""
    listed = [user(each) if isinstance(each, str) else each for each in messages]
    definitions = [
        {"type": "function", "function": {"name": name, "parameters": {"type": "object"}}}
        for name in tools
    ]
    return {"messages": listed, "model": "mock", "stream": True, "tools": definitions, **fields}


def user(text):
    return {"role": "user", "content": text}


def said(text):
    return {"role": "assistant", "content": text}


def called(*calls):
    """Make the program's copy of what `asking` gives for the same calls."""
    listed = [
        {
            "id": f"c{index}",
            "type": "function",
            "function": {"name": name, "arguments": json.dumps(arguments)},
        }
        for index, (name, arguments) in enumerate(calls)
    ]
    return {"role": "assistant", "content": None, "tool_calls": listed}


def result(text, call_id="c0"):
    return {"role": "tool", "tool_call_id": call_id, "content": text}
