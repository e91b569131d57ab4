"""What toolchat needs to know of an API. To add one, subclass Dialect and list it in DIALECTS.

Every dialect is always loaded, so each of its methods imports the module that does the work.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from toolchat.config.schema import Api, Profile
from toolchat.core import events as ev
from toolchat.core.controls import ToolControls
from toolchat.core.diagnosis import Diagnosis
from toolchat.core.history import Entry, Round
from toolchat.core.tools import Json, ToolSpec
from toolchat.dialects.decoding.decoder import Decoder
from toolchat.dialects.foreign.parsed import ParsedRequest, RequestError, Result, check_body
from toolchat.dialects.paths import set_at
from toolchat.dialects.refusals.workarounds import Workaround, find_workaround
from toolchat.dialects.schemas.basics import omit
from toolchat.dialects.schemas.strict import strict_problem
from toolchat.dialects.writing.definitions import STRICT_REFUSED, fit_parameters, is_sent_as_custom
from toolchat.dialects.writing.request import Request
from toolchat.util.text import to_json

if TYPE_CHECKING:
    from toolchat.dialects.foreign.bodies import Bodies


@dataclass(frozen=True)
class ToolDefinition:
    """What the model of one profile is sent for one tool."""

    spec: ToolSpec
    profile: Profile
    content: Json | str
    """The content is an entry in the body's list of tools, or a passage of the prompt."""

    def render(self, indent: int | None = None) -> str:
        if isinstance(self.content, str):
            return self.content
        return to_json(self.content, indent)

    @property
    def language(self) -> str:
        """This is the language to highlight the rendered text as. It is empty for prose."""
        return "" if isinstance(self.content, str) else "json"

    @property
    def lax_reason(self) -> str | None:
        """If the profile asks for strict mode and this tool cannot have it, this says why."""
        if not self.profile.strict or is_sent_as_custom(self.spec, self.profile):
            return None
        if self.spec.is_strict_refused:
            return STRICT_REFUSED
        return strict_problem(fit_parameters(self.spec, self.profile))


class Dialect(ABC):
    """All that is known of one API. A dialect keeps no state, so conversations can share it."""

    name: Api
    """This is the value of `api` in a profile. Sessions store it, so it must never change."""
    path: str
    """Requests go to the base URL followed by this path."""
    summary: str
    """These few words describe the API in the list that `/api` shows."""
    has_native_tools: bool = True
    """The server is told of the tools, and parses the model's calls."""
    has_namespaces: bool = False
    """The API can group tools. Whether a given server does is in its profile."""
    features: frozenset[str] = frozenset({"allowed_tools", "custom_tools", "stream_usage"})
    """The API has these of the profile's features, which not every API has. A server may not."""
    key_header: str = ""
    """The key always goes as a bearer token. Some of this API's servers read only this header."""
    prompt_fields: tuple[str, ...]
    """A change to one of these keys of the body breaks the server's cache of the prompt. The last
    one holds the history."""
    tools_field: str = "tools"
    """This key lists the tools. They lead the prompt, so even adding one breaks the cache."""

    @property
    @abstractmethod
    def bodies(self) -> "Bodies":
        """This reads and changes the bodies that other programs have written for the API."""

    @property
    def native(self) -> "Dialect":
        """This dialect reaches the same server with native calls. It is `self` if that has them."""
        return self

    @abstractmethod
    def build_body(self, request: Request) -> Json:
        """Write the body of a request, which asks for a stream if the profile does.

        The same request must always give the same body, and the history must be its last key, so
        that one request is a prefix of the next. Any history must be accepted, whichever dialect
        made it, and a reply's opaque data must go only to the origin that it came from.
        Bodies share their tools' schemas and their history's items, so those must not be changed.
        """

    def write_headers(self, profile: Profile) -> dict[str, str]:
        """Return the headers that this API needs in every request. The key is not among them."""
        return {}

    def write_opaque(self, request: Request) -> Json:
        """Return what later requests must know of this one. It joins the reply's opaque data."""
        return {}

    @abstractmethod
    def define_tool(self, spec: ToolSpec, profile: Profile) -> ToolDefinition:
        """Return what `build_body` writes for a tool that is neither deferred nor forced."""

    def define_tools(self, request: Request) -> list[ToolDefinition]:
        """Define each tool of a request. An API whose limits count across tools overrides this."""
        return [self.define_tool(spec, request.profile) for spec in request.tools]

    @abstractmethod
    def new_decoder(self, first_call: int) -> Decoder:
        """Return a decoder for one reply, which must number its calls from `first_call` upwards."""

    def read_system_prompt(self, body: Json) -> str:
        """Return the system prompt in a recorded body, or nothing. No body may make it raise."""
        return self.bodies.read_system_prompt(body)

    def read_request(self, body: Json) -> ParsedRequest:
        """Read another program's request, or raise RequestError if it is not one of this API.

        What is merely unknown or faulty, such as a call with no result, does not make it raise.
        """
        check_body(body)
        return self.bodies.read(body)

    def extend_body(self, body: Json, request: Request) -> Json:
        """Return a copy of another program's body, with the request's entries after its history.

        Nothing else of the request is used but its profile and origin, and nothing else changes.
        """
        if not request.entries:
            return dict(body)
        return self.bodies.extend(body, _keep_history(request, request.entries))

    def answer_open_calls(self, body: Json, request: Request) -> Json:
        """Return a copy of a body with results for the calls that it ends with, if it has such.

        The request's entries are those that the body stands for. Their last round has the results.
        """
        rounds = [entry for entry in request.entries if isinstance(entry, Round)]
        if not rounds:
            return dict(body)
        answered = _keep_calls(rounds[-1], self.read_request(body).open_calls, request.origin)
        if not answered.results:
            return dict(body)
        return self.bodies.add_results(body, _keep_history(request, [answered]))

    def release_choice(self, body: Json) -> Json:
        """Return a copy of a body in which `tool_choice` no longer forces a call."""
        return self.bodies.release_choice(body)

    def set_system_prompt(self, body: Json, prompt: str) -> Json:
        """Return a copy of a body with this in place of all that `read_system_prompt` finds."""
        if prompt == self.read_system_prompt(body):
            return dict(body)
        return self.bodies.set_system_prompt(body, prompt)

    def set_description(self, body: Json, tool: str, description: str) -> Json:
        """Return a copy of a body with another description for a tool, or raise RequestError."""
        changed = deepcopy(body)
        specs = [spec for spec in self.read_request(changed).tools if spec.name == tool]
        if not specs:
            raise RequestError(f"The request has no tool named {tool}.")
        for spec in specs:
            assert spec.declaration is not None
            spec.declaration.fields["description"] = description
        return changed

    def set_whole_reply(self, body: Json) -> Json:
        """Return a copy of a body that does not ask for a stream."""
        if not body.get("stream"):
            return dict(body)
        return omit(body, "stream_options") | {"stream": False}

    def set_effort(self, body: Json, effort: str) -> Json:
        """Return a copy of a body with this reasoning effort, or with none if it is empty."""
        return self.bodies.set_effort(body, effort)

    def set_controls(self, body: Json, controls: ToolControls) -> Json:
        """Return a copy of a body with those controls that are not the default.

        It raises RequestError if they force a tool that the body lacks.
        """
        if controls == ToolControls():  # Reading a long history takes a while.
            return dict(body)
        tools = self.read_request(body).tools
        request = Request(profile=Profile(api=self.name), tools=tools, controls=controls)
        if controls.choice.tool and request.forced_tool is None:
            raise RequestError(f"The request has no tool named {controls.choice.tool}.")
        return self.bodies.set_controls(body, request) if tools else dict(body)

    def set_result(self, body: Json, index: int, text: str) -> Json:
        """Return a copy of a body in which the result at this index of its parts has this text."""
        parsed = self.read_request(body)
        if index >= len(parsed.parts) or not isinstance(parsed.parts[index], Result):
            raise RequestError("The request does not hold that result.")
        earlier = len(parsed.list_parts_beside(index))
        return self.bodies.set_result(body, parsed.positions[index], earlier, text)

    def set_message(self, body: Json, index: int, text: str) -> Json:
        """Return a copy of a body in which the message at this index of its parts has this text."""
        from toolchat.dialects.foreign.rewording import reword

        parsed = self.read_request(body)
        old = parsed.parts[index].text
        field = self.prompt_fields[-1]
        history = body[field]
        if isinstance(history, str):
            return body | {field: reword(history, old, text)}
        position = parsed.positions[index]
        content = reword(history[position].get("content"), old, text)
        return body | {field: set_at(history, (position, "content"), content)}

    def cut_history(self, body: Json, count: int) -> Json:
        """Return a copy of a body that has only the first `count` of its parts."""
        parsed = self.read_request(body)
        if count >= len(parsed.parts):
            return dict(body)
        return self.bodies.cut(body, parsed.positions[count], parsed.list_parts_beside(count))

    @abstractmethod
    def check_request(self, body: Json, url: str = "") -> list[Diagnosis]:
        """List what would make a server refuse a body. No body may make it raise.

        `url` is where it goes. With the body's model, that says which providers' rules hold.
        """

    def check_reply(
        self,
        body: Json,
        received: str,
        *,
        is_for_sdk: bool = False,
    ) -> list[Diagnosis]:
        """List how the bytes of a reply break the API's format. No bytes may make it raise.

        With `is_for_sdk`, another program reads the reply, so what the decoder forgives counts too.
        The reply's calls are numbered from 1.
        """
        from toolchat.dialects.reply_rules import check_reply

        return check_reply(self.new_decoder(1), body, received, is_for_sdk=is_for_sdk)

    def strip_hosted_tools(self, body: Json) -> tuple[Json, list[str]]:
        """Return a copy of a body that makes the provider run nothing, and name what is gone."""
        return self.bodies.strip_hosted_tools(body)

    def read_headers(self, body: Json) -> dict[str, str]:
        """Return what `write_headers` gave for a recorded body. No body may make it raise."""
        return {}

    def read_tools(self, body: Json) -> list[tuple[str, Json]]:
        """List the tools in a recorded body as they were sent, each with its name or its type."""
        entries = body.get(self.tools_field)
        if not isinstance(entries, list):
            return []
        return [(_name_of(entry), entry) for entry in entries if isinstance(entry, dict)]

    def can_limit_tools(self, profile: Profile) -> bool:
        """Say whether a request can list every tool and yet allow only some to be called."""
        if not self.has_native_tools or "allowed_tools" not in self.features:
            return False
        return profile.allowed_tools and profile.tool_choice

    def can_search_tools(self, profile: Profile) -> bool:
        """Say whether the server itself can keep tools back until the model searches for them."""
        return False

    def find_workaround(
        self,
        message: str,
        sent_body: str,
        applied: Collection[str],
    ) -> Workaround | None:
        """Find a change to the profile that leaves out the optional field which a server refused.

        `message` is the server's, and `sent_body` is the compact JSON that it refused. `applied`
        names the settings that earlier workarounds have changed. A workaround must change one that
        is not among them, so that the retries come to an end.
        """
        return find_workaround(message, sent_body, applied)


def _keep_history(request: Request, entries: Sequence[Entry]) -> Request:
    # A model can have made a custom call only if the body declares a custom tool.
    profile = replace(request.profile, custom_tools=True)
    return Request(profile=profile, origin=request.origin, entries=entries, keeps_ids=True)


def _keep_calls(entry: Round, open_calls: list[ev.Call], origin: str) -> Round:
    """Return a round of only these calls. It is of this origin, so that their ids stay."""
    calls = []
    results = {}
    for call in open_calls:
        if call.index >= len(entry.reply.calls):
            continue
        number = entry.reply.calls[call.index].number
        if number in entry.results:
            calls.append(replace(call, number=number))
            results[number] = entry.results[number]
    return Round(ev.ReplyEnded(calls=calls, origin=origin), results=results)


def _name_of(tool: Json) -> str:
    """The name is in the entry itself, or in the object under the key that its type names."""
    kind = str(tool.get("type", ""))
    details = tool.get(kind)
    if not isinstance(details, dict):
        details = tool
    return str(details.get("name", kind))
