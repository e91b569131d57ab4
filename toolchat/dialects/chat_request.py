"""Requests to Chat Completions, with native tools or with text markers."""

from typing import Any

from toolchat.history import Message, Round
from toolchat.specs import ToolSpec, flat_name
from toolchat.wire import markers
from toolchat.wire.request import PastCall, Request, data_url, function_fields, past_calls, result_text, sendable

Json = dict[str, Any]


def chat_body(request: Request) -> Json:
    body, profile = _common(request), request.profile
    if request.tools:
        body["tools"] = [chat_tool(request, spec) for spec in request.tools]
        if profile.tool_choice and (choice := _tool_choice(request)) != "auto":
            body["tool_choice"] = choice
        if request.parallel is not None:
            body["parallel_tool_calls"] = request.parallel
        if profile.chat_reasoning_effort:
            body.setdefault("reasoning_effort", profile.chat_reasoning_effort)
    return body | {"messages": _messages(request, request.system, native=True)}


def text_body(request: Request) -> Json:
    system = "\n\n".join(filter(None, [request.system, markers.instructions(request)]))
    return _common(request) | {"messages": _messages(request, system, native=False)}


def chat_tool(request: Request, spec: ToolSpec) -> Json:
    name = flat_name(spec.name)
    if not request.is_custom(spec):
        fields = function_fields(spec, strict=request.profile.strict)
        return {"type": "function", "function": {"name": name, **fields}}
    text_format = {"type": "grammar", "grammar": spec.grammar} if spec.grammar else {"type": "text"}
    return {"type": "custom", "custom": {"name": name, "description": spec.full_description, "format": text_format}}


def _common(request: Request) -> Json:
    body: Json = {"model": request.profile.model, "stream": True}
    if request.profile.stream_usage:
        body["stream_options"] = {"include_usage": True}
    if request.profile.reasoning_effort:
        body["reasoning_effort"] = request.profile.reasoning_effort
    return body


def _tool_choice(request: Request) -> Json | str:
    def reference(spec: ToolSpec) -> Json:
        kind = "custom" if request.is_custom(spec) else "function"
        return {"type": kind, kind: {"name": flat_name(spec.name)}}

    if request.forced:
        return reference(request.forced)
    if request.allowed is None or request.choice == "none":
        return request.choice
    subset = [reference(spec) for spec in request.tools if spec.name in request.allowed]
    return {"type": "allowed_tools", "allowed_tools": {"mode": request.choice, "tools": subset}}


def _messages(request: Request, system: str, *, native: bool) -> list[Json]:
    messages: list[Json] = [{"role": "system", "content": system}] if system else []
    used_ids: set[str] = set()

    def add_assistant(message: Json) -> None:
        if request.profile.reasoning_on_every_message:
            message.setdefault("reasoning_content", " ")  # Some refuse an empty one.
        messages.append({"role": "assistant", **message})

    def add_user(content: str | list[Json]) -> None:
        if messages and messages[-1]["role"] == "tool":  # Mistral refuses a user straight after a tool.
            add_assistant({"content": "(I have the results.)"})
        messages.append({"role": "user", "content": content})

    for entry in request.entries:
        if isinstance(entry, Message):
            add_user(entry.text)
            continue
        calls = list(past_calls(request, entry, used_ids))
        results = [(past, result_text(request.profile, past.result)) for past in calls]
        opaque = entry.reply.opaque if entry.reply.origin == request.origin else {}
        if native:
            add_assistant(_native_reply(request, entry, calls) | opaque)
            messages += [{"role": "tool", "tool_call_id": past.id, "content": text} for past, text in results]
        else:
            add_assistant({"content": markers.reply_text(entry.reply.text, calls)} | opaque)
            if calls:
                add_user("\n".join(markers.result(past.name, text) for past, text in results))
        if attachments := _attachments(request, calls):  # A tool message holds text only.
            add_user(attachments)
    return messages


def _native_reply(request: Request, entry: Round, calls: list[PastCall]) -> Json:
    text = entry.reply.text if entry.reply.text.strip() else None
    message: Json = {"content": text or (None if request.profile.null_content else "")}
    for past in calls:
        kind = "custom" if past.custom else "function"
        payload = {"input": past.call.arguments} if past.custom else {"arguments": past.arguments}
        opaque = past.call.opaque if entry.reply.origin == request.origin else {}
        call = {"id": past.id, "type": kind, kind: {"name": flat_name(past.name), **payload}, **opaque}
        message.setdefault("tool_calls", []).append(call)
    return message


def _attachments(request: Request, calls: list[PastCall]) -> list[Json]:
    parts: list[Json] = []
    for past in calls:
        for media in past.result.media:
            if not sendable(request.profile, media):
                continue
            parts.append({"type": "text", "text": f"Returned by {past.name}:"})
            if media.is_image:
                parts.append({"type": "image_url", "image_url": {"url": data_url(media)}})
            else:
                parts.append({"type": "file", "file": {"filename": media.name, "file_data": data_url(media)}})
    return parts
