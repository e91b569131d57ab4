"""Turns a case into what the engine gives the model."""

from collections.abc import Sequence
from dataclasses import replace

from toolchat.core import events as ev
from toolchat.core.tools import ToolSpec, find_tool
from toolchat.devtools.cases.case import Case, StubbedCall, Words
from toolchat.dialects.foreign.parsed import Message, Part, Reply, Result
from toolchat.engine.conversation import Conversation
from toolchat.engine.rehearsals import Scene
from toolchat.util.text import to_json

ERROR_PREFIX = "[error] "


def make_scene(case: Case, conversation: Conversation) -> Scene:
    """`--system` wins over a case's system prompt. For a large request, this takes a while."""
    request = case.request
    if request is not None:  # The provider would run these tools.
        request = replace(request, body=request.dialect.strip_hosted_tools(request.body)[0])

    setup = conversation.setup
    system = case.system
    if setup.system is not None or (system is None and request is None):
        system = conversation.system_prompt

    history = _list_parts(case.history, [*case.declared_tools, *conversation.tools])
    if case.prompt is not None:
        history.append(Message("user", case.prompt))
    return Scene(
        request=request,
        history=history,
        system=system,
        patterns=case.tools,
        definitions=case.definitions,
        controls=conversation.controls,
        setup=setup,
    )


def _list_parts(history: Sequence[Words | StubbedCall], tools: Sequence[ToolSpec]) -> list[Part]:
    """A call joins the reply whose words come right before it, or whose call it goes with."""
    parts: list[Part] = []
    reply = None
    for position, item in enumerate(history):
        if isinstance(item, Words) and item.speaker == "user":
            reply = None
            # A message of the user's would get a second one, for its picture.
            parts.append(Message("system" if item.media else "user", item.text, list(item.media)))
        elif isinstance(item, Words):
            reply = Reply(item.text)
            parts.append(reply)
        else:
            if reply is None or (reply.calls and not item.together):
                reply = Reply()
                parts.append(reply)
            call = _write_call(item, f"past{position:05}", len(reply.calls), tools)
            reply.calls.append(call)
            assert item.result is not None
            is_error = item.result.is_error
            text = ERROR_PREFIX + item.result.text if is_error else item.result.text
            parts.append(Result(call.id, text, list(item.media), is_error))
    return parts


def _write_call(past: StubbedCall, call_id: str, index: int, tools: Sequence[ToolSpec]) -> ev.Call:
    spec = find_tool(tools, past.tool)
    is_literal = spec is not None and spec.declaration is not None
    call = ev.Call(
        number=0,
        index=index,
        id=call_id,
        name=past.tool,
        arguments=to_json(past.arguments),
        is_literal=is_literal,
    )
    text = past.arguments.get("input")
    if spec is not None and spec.custom and isinstance(text, str):
        return replace(call, arguments=text, style="custom")
    return call
