"""Requests to the Responses API. Nothing is stored at the provider, so each holds the whole history."""

from collections.abc import Iterator
from typing import Any

from toolchat.history import Message, Round
from toolchat.specs import ToolSpec, flat_name
from toolchat.wire.request import PastCall, Request, data_url, function_fields, past_calls, result_text, sendable
from toolchat.wire.responses_reply import ARGUMENT_KEYS

Json = dict[str, Any]
RESERVED_NAMESPACES = {
    *("api_tool", "browser", "collaboration", "computer", "container", "file_search", "functions"),
    *("image_gen", "multi_tool_use", "python", "python_user_visible", "submodel_delegator", "terminal"),
    *("tool_search", "web"),
}
_LONGEST_NAMESPACE_DESCRIPTION = 1024


def responses_body(request: Request) -> Json:
    profile = request.profile
    body: Json = {"model": profile.model, "stream": True, "store": False}
    reasoning = {"effort": profile.reasoning_effort} if profile.reasoning_effort else {}
    if profile.reasoning:
        reasoning["summary"] = "auto"
        body["include"] = ["reasoning.encrypted_content"]
    if reasoning:
        body["reasoning"] = reasoning
    if request.system:
        body["instructions"] = request.system
    if request.tools:
        body["tools"] = _tools(request)
        if profile.tool_choice and (choice := _tool_choice(request)) != "auto":
            body["tool_choice"] = choice
        if request.parallel is not None:
            body["parallel_tool_calls"] = request.parallel
    return body | {"input": list(_input(request))}


def responses_tool(request: Request, spec: ToolSpec) -> Json:
    name = flat_name(spec.member if _in_namespace(request, spec.name) else spec.name)
    tool: Json
    if request.is_custom(spec):
        text_format = {"type": "grammar", **spec.grammar} if spec.grammar else {"type": "text"}
        tool = {"type": "custom", "name": name, "description": spec.full_description, "format": text_format}
    else:  # Left out, `strict` would mean "try".
        fields = {"strict": False} | function_fields(spec, strict=request.profile.strict)
        tool = {"type": "function", "name": name, **fields}
    return tool | ({"defer_loading": True} if spec.name in request.deferred else {})


def _in_namespace(request: Request, name: str) -> bool:
    """A tool that `tool_choice` names has to be top-level."""
    namespace = name.rpartition(".")[0]
    chosen = name == request.choice or name in (request.allowed or ())
    usable = namespace == flat_name(namespace) and namespace not in RESERVED_NAMESPACES
    return request.profile.namespaces and usable and not chosen


def _tools(request: Request) -> list[Json]:
    tools: list[Json] = []
    members: dict[str, list[Json]] = {}
    for spec in request.tools:
        if not _in_namespace(request, spec.name):
            tools.append(responses_tool(request, spec))
            continue
        name = spec.namespace
        if name not in members:
            description = (request.namespaces.get(name) or f"The {name} tools.")[:_LONGEST_NAMESPACE_DESCRIPTION]
            members[name] = []
            tools.append({"type": "namespace", "name": name, "description": description, "tools": members[name]})
        members[name].append(responses_tool(request, spec))
    return tools + ([{"type": "tool_search"}] if request.deferred else [])


def _tool_choice(request: Request) -> Json | str:
    def reference(spec: ToolSpec) -> Json:
        return {"type": "custom" if request.is_custom(spec) else "function", "name": flat_name(spec.name)}

    if request.forced:
        return reference(request.forced)
    if request.allowed is None or request.choice == "none":
        return request.choice
    subset = [reference(spec) for spec in request.tools if spec.name in request.allowed]
    return {"type": "allowed_tools", "mode": request.choice, "tools": subset}


def _input(request: Request) -> Iterator[Json]:
    used_ids: set[str] = set()
    for entry in request.entries:
        if isinstance(entry, Message):
            yield {"role": "user", "content": entry.text}
            continue
        calls = list(past_calls(request, entry, used_ids))
        as_they_came = entry.reply.origin == request.origin and entry.reply.opaque.get("items")
        items = _replayed(request, entry, calls) if as_they_came else _rebuilt(request, entry, calls)
        yield from items
        kinds = [item["type"] for item in items if item.get("type") in ARGUMENT_KEYS]
        for kind, past in zip(kinds, calls, strict=True):
            yield {"type": f"{kind}_output", "call_id": past.id, "output": _output(request, past)}


def _replayed(request: Request, entry: Round, calls: list[PastCall]) -> list[Json]:
    items, remaining = [], iter(calls)
    for item in entry.reply.opaque["items"]:
        if item.get("type") in ARGUMENT_KEYS:
            past = next(remaining)
            text = past.arguments if item["type"] == "function_call" else past.call.arguments
            item = item | {"call_id": past.id, "name": flat_name(past.call.name), ARGUMENT_KEYS[item["type"]]: text}
        elif item.get("type") == "reasoning" and not item.get("encrypted_content"):
            carries_text = item.get("content") or item.get("summary")
            if request.profile.reasoning or not carries_text:  # OpenAI would look its id up, and find nothing.
                continue
        items.append(item)
    while items and items[-1].get("type") == "reasoning":  # Refused without the item that it led to.
        items.pop()
    return items


def _rebuilt(request: Request, entry: Round, calls: list[PastCall]) -> list[Json]:
    items: list[Json] = []
    if entry.reply.text.strip():
        items.append({"type": "message", "role": "assistant", "content": entry.reply.text})
    for past in calls:
        names = {"name": flat_name(past.name)}
        if _in_namespace(request, past.name):
            namespace, _, member = past.name.rpartition(".")
            names = {"namespace": namespace, "name": flat_name(member)}
        if past.custom:
            items.append({"type": "custom_tool_call", "call_id": past.id, **names, "input": past.call.arguments})
        else:
            items.append({"type": "function_call", "call_id": past.id, **names, "arguments": past.arguments})
    return items


def _output(request: Request, past: PastCall) -> str | list[Json]:
    text = result_text(request.profile, past.result)
    parts: list[Json] = [
        {"type": "input_image", "image_url": data_url(media), "detail": "auto"}
        if media.is_image
        else {"type": "input_file", "filename": media.name, "file_data": data_url(media)}
        for media in past.result.media
        if sendable(request.profile, media)
    ]
    return [{"type": "input_text", "text": text}, *parts] if parts else text
