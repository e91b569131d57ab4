"""A tap's gate with its real recorder, and scripted flows in place of the relay."""

from tests.tap.fake_flows import FakeFlow
from toolchat.core import events as ev
from toolchat.tap.holder import Holder
from toolchat.tap.recorder import Recorder

PROGRAM_KEY = "sk-program-0123456789abcdef"
GET = ("get_order", {"id": "A1"})
CANCEL = ("cancel_order", {"id": "B2"})
SCHEMA = {
    "type": "object",
    "properties": {"id": {"type": "string"}, "shop": {"type": "string", "default": "live"}},
    "required": ["id"],
}


def request(api, prompt="Hello", tools=("get_order", "cancel_order"), **more):
    if api == "chat":
        listed = [
            {"type": "function", "function": {"name": n, "parameters": SCHEMA}} for n in tools
        ]
    elif api == "responses":
        listed = [{"type": "function", "name": name, "parameters": SCHEMA} for name in tools]
    else:
        listed = [{"name": name, "input_schema": SCHEMA} for name in tools]
    history = {"messages": [{"role": "user", "content": prompt}]}
    if api == "responses":
        history = {"input": prompt}
    return {"model": "m", "tools": listed, **history, **more}


class GatedTap:
    def __init__(self, workspace, approver):
        self.notices = []
        self.questions = []
        self._approver = approver
        self.recorder = Recorder(workspace.parts, lambda event: None, lambda conversation: None)
        self.holder = Holder(workspace.parts, self.recorder, approver and self._ask, self._note)

    async def _ask(self, conversation, question):
        self.questions.append(question)
        return await self._approver(question)

    def _note(self, notice):
        self.notices.append(notice.text)

    async def play(self, api, *replies, body=None):
        flow = FakeFlow(body or request(api), *replies, api=api, secrets=[PROGRAM_KEY])
        await self.holder.hold(flow)
        return flow

    async def stored(self, kind=ev.Event):
        """List the events of the latest conversation."""
        opened = []
        stop = await self.recorder.conversations[-1].follow(opened.append)
        stop()
        return [event for event in opened[0].past if isinstance(event, kind)]
