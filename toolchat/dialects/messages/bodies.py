"""Changes another program's request to Messages."""

from dataclasses import replace

from toolchat.core.tools import Json
from toolchat.dialects.bodies import Bodies, without
from toolchat.dialects.content import read_content
from toolchat.dialects.messages.history import write_messages
from toolchat.dialects.messages.reader import read_request
from toolchat.dialects.parsed import ParsedRequest
from toolchat.dialects.reading import read_tools
from toolchat.dialects.request import Request


class MessagesBodies(Bodies):
    def read(self, body: Json) -> ParsedRequest:
        return read_request(body)

    def read_system_prompt(self, body: Json) -> str:
        return read_content(body.get("system")).text

    def set_system_prompt(self, body: Json, prompt: str) -> Json:
        if not prompt:
            return without(body, "system")
        match body.get("system"):
            case [*_, {"type": "text"} as last]:  # It may have a mark for the cache.
                return body | {"system": [last | {"text": prompt}]}
        return body | {"system": prompt}

    def extend(self, body: Json, request: Request) -> Json:
        # The server's own search goes back only if the tools that it found are still listed.
        added = write_messages(replace(request, tools=read_tools(body.get("tools"))))
        return body | {"messages": body["messages"] + added}

    def add_results(self, body: Json, request: Request) -> Json:
        _reply, results = write_messages(request)
        return body | {"messages": [*body["messages"], results]}

    def release_choice(self, body: Json) -> Json:
        choice = body.get("tool_choice")
        if not isinstance(choice, dict) or choice.get("type") not in ("any", "tool"):
            return dict(body)
        return body | {"tool_choice": without(choice, "name") | {"type": "auto"}}
