"""Changes another program's request to Responses."""

from collections.abc import Sequence
from dataclasses import replace

from toolchat.core.history import Round
from toolchat.core.tools import Json
from toolchat.dialects.foreign.bodies import Bodies, cut_messages, release_openai_choice, set_inner
from toolchat.dialects.foreign.content import read_string
from toolchat.dialects.foreign.parsed import ParsedRequest, Part, RequestError
from toolchat.dialects.paths import set_at
from toolchat.dialects.responses.client_tools import (
    is_client_call,
    is_client_output,
    write_client_output,
)
from toolchat.dialects.responses.items import InputWriter, is_call
from toolchat.dialects.responses.reader import (
    find_instructions,
    list_items,
    read_request,
    read_system_prompt,
)
from toolchat.dialects.responses.tools import write_tool_choice
from toolchat.dialects.writing.request import Request, write_control_fields

# The client answers these, but for a search among the request's own tools, which runs nothing.
_HARMLESS_TYPES = ("local_shell", "apply_patch", "computer", "computer_use_preview", "tool_search")


class ResponsesBodies(Bodies):
    def is_marked(self, body: Json) -> bool:
        return "messages" not in body

    def read(self, body: Json) -> ParsedRequest:
        return read_request(body)

    def read_system_prompt(self, body: Json) -> str:
        return read_system_prompt(body)

    def set_system_prompt(self, body: Json, prompt: str) -> Json:
        """The prompt stays where the program had it: in `instructions`, or in a message."""
        changed = dict(body)
        found = find_instructions(body)
        if found:
            items = [item for at, item in enumerate(body["input"]) if at not in found]
            changed["input"] = items
            if prompt and not body.get("instructions"):
                first = min(found)
                items.insert(first, found[first] | {"content": _respell(found[first], prompt)})
                return changed
        if prompt:
            return changed | {"instructions": prompt}
        changed.pop("instructions", None)
        return changed

    def extend(self, body: Json, request: Request) -> Json:
        request = replace(request, is_stored=body.get("store") is not False)
        if body.get("conversation"):
            unheld = _write_after_last_reply(request)
            if unheld is not None:
                return body | {"input": unheld}
        return body | {"input": list_items(body) + InputWriter.write(request)}

    def add_results(self, body: Json, request: Request) -> Json:
        items = list_items(body)
        calls = {read_string(item.get("call_id")): item for item in items if _is_any_call(item)}
        [entry] = request.entries
        assert isinstance(entry, Round)
        outputs = [item for item in InputWriter.write(request) if not is_call(item)]

        added = []
        for output, result in zip(outputs, entry.results.values(), strict=True):
            call = calls.get(output["call_id"], {"type": "function_call"})
            if is_client_call(call):
                added.append(write_client_output(call, output, is_error=result.state != "done"))
            else:
                added.append(output | {"type": f"{call['type']}_output"})
        return body | {"input": items + added}

    def release_choice(self, body: Json) -> Json:
        return release_openai_choice(body)

    def set_controls(self, body: Json, request: Request) -> Json:
        return body | write_control_fields(request, write_tool_choice(request))

    def set_effort(self, body: Json, effort: str) -> Json:
        return set_inner(body, "reasoning", "effort", effort)

    def set_result(self, body: Json, position: int, earlier: int, text: str) -> Json:
        items = list_items(body)
        if is_client_output(items[position]):
            raise RequestError("The API gives that result a form of its own, which is not text.")
        return body | {"input": set_at(items, (position, "output"), text)}

    def cut(self, body: Json, position: int, kept: Sequence[Part]) -> Json:
        return body | {"input": cut_messages(list_items(body), position, kept)}

    def is_harmless_tool(self, entry: Json) -> bool:
        match entry:
            case {"type": "shell", "environment": {"type": place}}:
                return bool(place == "local")
            case {"type": "shell"}:
                return entry.get("environment") is None
            case {"type": "video_read"}:
                return entry.get("execution") == "client"
        return entry.get("type") in _HARMLESS_TYPES or super().is_harmless_tool(entry)


def _is_any_call(item: object) -> bool:
    if not isinstance(item, dict) or not isinstance(item.get("type"), str):
        return False
    return is_call(item) or is_client_call(item)


def _respell(message: Json, prompt: str) -> str | list[Json]:
    if isinstance(message.get("content"), list):
        return [{"type": "input_text", "text": prompt}]
    return prompt


def _write_after_last_reply(request: Request) -> list[Json] | None:
    """A server adds each request and reply to a conversation, and refuses an item that it has."""
    entries = request.entries
    for position in reversed(range(len(entries))):
        entry = entries[position]
        if isinstance(entry, Round) and request.is_origin_of(entry.reply):
            written = InputWriter.write(replace(request, entries=[entry]))
            outputs = written[len(written) - len(entry.reply.calls) :]
            return outputs + InputWriter.write(replace(request, entries=entries[position + 1 :]))
    return None
