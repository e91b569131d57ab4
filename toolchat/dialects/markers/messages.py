"""Writes a history's calls and results as markers in the text of messages."""

from toolchat.core import events as ev
from toolchat.core.names import plain_name
from toolchat.core.tools import Json
from toolchat.dialects.chat.messages import MessageWriter
from toolchat.dialects.writing.past_calls import PastCall
from toolchat.util.text import to_json


class MarkerMessageWriter(MessageWriter):
    def _write_reply(self, reply: ev.ReplyEnded, calls: list[PastCall]) -> Json:
        lines = [write_call(_name(call), call.json_arguments) for call in calls]
        text = reply.text.strip()
        if text:
            lines.insert(0, text)
        return {"content": "\n".join(lines)}

    def _add_results(self, calls: list[PastCall]) -> None:
        self._add_user("\n".join(_write_result(call) for call in calls))

    def _add_user(self, content: str | list[Json]) -> None:
        # The chat templates of many models that need markers refuse two user messages in a row.
        if self._messages and self._messages[-1]["role"] == "user":
            content = _join(self._messages.pop()["content"], content)
        super()._add_user(content)


def _join(first: str | list[Json], second: str | list[Json]) -> str | list[Json]:
    if isinstance(first, str) and isinstance(second, str):
        return f"{first}\n\n{second}"
    return _to_parts(first) + _to_parts(second)


def _to_parts(content: str | list[Json]) -> list[Json]:
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return content


def _name(call: PastCall) -> str:
    return plain_name(call.tool) if call.original.is_literal else call.tool


def write_call(tool: str, json_arguments: str) -> str:
    return f"<tool>{tool}({json_arguments})</tool>"


def _write_result(call: PastCall) -> str:
    # A result that could close its own tag could go on to pose as the user.
    escaped = call.result_text.replace("</tool_result", "<\\/tool_result")
    return f"<tool_result name={to_json(_name(call))}>\n{escaped}\n</tool_result>"
