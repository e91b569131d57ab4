"""The recorded request that an experiment asks again, and the changes that can be made to it."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace

from toolchat.config.schema import Profile
from toolchat.core import events as ev
from toolchat.core.errors import ToolchatError
from toolchat.core.history import History
from toolchat.core.names import dotted_name
from toolchat.core.tools import Json, ToolSpec
from toolchat.dialects import dialect_named
from toolchat.dialects.foreign.parsed import Message, ParsedRequest
from toolchat.sdk.exact_json import read_json
from toolchat.sessions.base import Base, BaseTracker, sets_base
from toolchat.sessions.trace import AnyStep, CallStep, MessageStep, RequestStep, Trace
from toolchat.toolsets.declared.toolset import prepare_tool

_NO_REQUEST = "There is no request to experiment on here. Choose a request, or one of its calls."
_HELD = (
    "The request names a conversation that the server holds. Every run would add to that, "
    "so it cannot be asked again."
)


@dataclass(frozen=True)
class OfferedTool:
    spec: ToolSpec
    """This has the name that the session shows, and is ready to check calls by its schema."""
    description: str
    name_in_body: str
    fields: Json
    """These are the fields of its definition. With text markers, it has none."""


class Source:
    """Making one reads the whole request, and so blocks. It may raise ToolchatError."""

    def __init__(self, trace: Trace, step: AnyStep | None, loaded: Sequence[ToolSpec]) -> None:
        """Text markers describe their tools in prose, so those are looked for among `loaded`."""
        self.request = _find_request(trace, step)
        """This is None for a request file that has not been sent yet."""
        if self.request is None:
            position, base = _find_loaded_file(trace)
            self.dialect = base.find_dialect()
            self.body = self._apply_descriptions(base.read_body(), trace)
        else:
            position = self.request.position
            self.dialect = dialect_named(self.request.sent.api)
            self.body = read_json(trace.body(self.request))

        self.position = position
        self.earlier_records = trace.records[:position]
        self.is_from_program = any(sets_base(event) for _, event in trace.records[: position + 1])
        self.history = History()
        for _, event in self.earlier_records:
            self.history.apply(event)

        self.parsed = self.dialect.read_request(self.body)
        if self.parsed.held_conversation:
            raise ToolchatError(_HELD)
        self.message = _find_last_message(trace, position)
        self.literal_names = {spec.name for spec in loaded if spec.declaration}
        self._loaded = {spec.name: spec for spec in loaded}
        self.tools = {tool.spec.name: tool for tool in self._read_tools(self.parsed)}

    @property
    def title(self) -> str:
        return "the loaded request" if self.request is None else f"request {self.request.number}"

    def _apply_descriptions(self, body: Json, trace: Trace) -> Json:
        tracker = BaseTracker()
        for _, event in trace.records:
            if isinstance(event, ev.ToolDescribed):
                tracker.apply(event, [], 0)
        for spec in self.dialect.read_request(body).tools:
            if spec.name in tracker.descriptions:
                body = self.dialect.set_description(
                    body, spec.name, tracker.descriptions[spec.name]
                )
        return body

    # The tools

    def list_specs(self, body: Json) -> list[ToolSpec]:
        """List the tools that a changed body offers, ready to check calls."""
        if not self.dialect.has_native_tools:  # Prose cannot change a schema.
            return [tool.spec for tool in self.tools.values()]
        return [tool.spec for tool in self._read_tools(self.dialect.read_request(body))]

    def _read_tools(self, parsed: ParsedRequest) -> list[OfferedTool]:
        if self.dialect.has_native_tools:
            return [self._offer(spec) for spec in parsed.tools + parsed.client_tools]
        return [
            OfferedTool(
                replace(spec, exact_parameters=spec.checked_parameters),
                spec.description,
                spec.name,
                {},
            )
            for spec in self._loaded.values()
            if self._write_passage(spec) in parsed.system
        ]

    def _offer(self, declared: ToolSpec) -> OfferedTool:
        spec = prepare_tool(declared)
        if not self.is_from_program and spec.name not in self.literal_names:
            spec = replace(spec, name=dotted_name(spec.name), declaration=None)
        fields = declared.declaration.fields if declared.declaration else {}
        return OfferedTool(spec, declared.description, declared.name, fields)

    def _write_passage(self, spec: ToolSpec) -> str:
        return self.dialect.define_tool(spec, Profile(api=self.dialect.name)).render()

    # Each of these returns a changed copy of a body, or raises ToolchatError.

    def set_description(self, body: Json, tool: str, description: str) -> Json:
        if self.dialect.has_native_tools:
            return self.dialect.set_description(body, self.tools[tool].name_in_body, description)
        spec = self._loaded[tool]
        prompt = self.dialect.read_system_prompt(body)
        passage = self._write_passage(spec)
        if passage not in prompt:
            raise ToolchatError(f"This variant's prompt no longer describes {tool} as it did.")
        described = self._write_passage(replace(spec, description=description))
        return self.dialect.set_system_prompt(body, prompt.replace(passage, described, 1))

    def set_definitions(self, body: Json, fields_by_tool: dict[str, Json]) -> Json:
        changed = deepcopy(body)
        for tool in self._read_tools(self.dialect.read_request(changed)):
            tool.fields.update(fields_by_tool.get(tool.spec.name, {}))
        return changed

    def set_message(self, body: Json, text: str) -> Json:
        """Change the user's last words, and keep what stands beside them in their message."""
        old = "" if self.message is None else self.message.text
        parts = self.dialect.read_request(body).parts
        for index, part in reversed(list(enumerate(parts))):
            if old and isinstance(part, Message) and part.role == "user" and old in part.text:
                before, _, after = part.text.rpartition(old)
                return self.dialect.set_message(body, index, before + text + after)
        raise ToolchatError("The request does not hold the user's last message.")


def _find_request(trace: Trace, step: AnyStep | None) -> RequestStep | None:
    """A step that came of no request stands for the next one, or else for the last."""
    if isinstance(step, RequestStep):
        return step
    if isinstance(step, CallStep) and step.request is not None:
        return step.request
    position = 0 if step is None else step.position
    is_comment = isinstance(step, MessageStep) and step.speaker == "toolchat"
    earlier = [request for request in trace.requests if request.position < position]
    later = trace.requests[len(earlier) :]
    if later and not (is_comment and earlier):
        return later[0]
    return earlier[-1] if earlier else None


def _find_loaded_file(trace: Trace) -> tuple[int, Base]:
    for position, (_, event) in reversed(list(enumerate(trace.records))):
        if isinstance(event, ev.RequestLoaded):
            return position, Base(event.api, event.body, event.entries)
    raise ToolchatError(_NO_REQUEST)


def _find_last_message(trace: Trace, position: int) -> MessageStep | None:
    for step in reversed(trace.steps):
        if isinstance(step, MessageStep) and step.speaker == "user" and step.position < position:
            return step
    return None
