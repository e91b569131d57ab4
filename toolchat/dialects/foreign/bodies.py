"""What each API must be able to do with a body that another program has written."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from toolchat.core.tools import Json
from toolchat.dialects.foreign.hosted import is_function, strip_hosted
from toolchat.dialects.foreign.parsed import ParsedRequest, Part
from toolchat.dialects.lenient import list_objects
from toolchat.dialects.schemas.basics import omit
from toolchat.dialects.writing.request import Request
from toolchat.util.masking import is_secret_name


class Bodies(ABC):
    """No method changes the body that it is given, or the order of its keys.

    All but the first three and the last two are given only bodies that `read` accepts.
    """

    required_fields: tuple[str, ...] = ()
    """The API refuses a body without these, as it does one without a model or a history."""

    @abstractmethod
    def is_marked(self, body: Json) -> bool:
        """Say whether a body has something that only this API has. No body may make it raise."""

    @abstractmethod
    def read(self, body: Json) -> ParsedRequest:
        """Read a body, or raise RequestError if it has no history in the form of this API.

        Each tool's declaration must hold the body's own object, not a copy.
        """

    @abstractmethod
    def read_system_prompt(self, body: Json) -> str:
        """Join all instructions that come before the history. No body may make it raise."""

    @abstractmethod
    def set_system_prompt(self, body: Json, prompt: str) -> Json:
        """Put one prompt in the place of those instructions. An empty one removes them."""

    @abstractmethod
    def extend(self, body: Json, request: Request) -> Json:
        """Write the request's entries after the body's history."""

    @abstractmethod
    def add_results(self, body: Json, request: Request) -> Json:
        """Write only the results of the request's one round, whose calls the body ends with."""

    @abstractmethod
    def release_choice(self, body: Json) -> Json:
        """Leave it to the model whether it calls a tool. Any other limit on its choice stays."""

    @abstractmethod
    def set_controls(self, body: Json, request: Request) -> Json:
        """Write those of the request's controls that are not the default."""

    @abstractmethod
    def set_effort(self, body: Json, effort: str) -> Json:
        """Set how much the model is to reason. An empty effort leaves that to the server."""

    @abstractmethod
    def set_result(self, body: Json, position: int, earlier: int, text: str) -> Json:
        """Change the result at a position in the history that has `earlier` ones before it."""

    @abstractmethod
    def cut(self, body: Json, position: int, kept: Sequence[Part]) -> Json:
        """End the history at a position. Of the message there, only the parts in `kept` stay."""

    def is_harmless_tool(self, entry: Json) -> bool:
        """Say whether an entry of `tools` is of a kind for which the provider runs nothing."""
        return is_function(entry)

    def strip_hosted_tools(self, body: Json) -> tuple[Json, list[str]]:
        """Return a copy that makes the provider run nothing, and name what is gone."""
        stripped = strip_hosted(body, self.is_harmless_tool)
        return stripped.body, stripped.names


def set_inner(body: Json, outer: str, inner: str, value: str) -> Json:
    """Set a field of one of a body's objects. An empty value removes it, and an emptied object."""
    fields = body[outer] if isinstance(body.get(outer), dict) else {}
    fields = fields | {inner: value} if value else omit(fields, inner)
    return body | {outer: fields} if fields else omit(body, outer)


def cut_messages(items: list[Any], position: int, kept: Sequence[Part]) -> list[Any]:
    """Cut a history in which a message can hold only one part before the user's words."""
    if not kept:
        return items[:position]
    return [*items[:position], items[position] | {"content": kept[0].text}]


def release_openai_choice(body: Json) -> Json:
    """Chat Completions and Responses differ only in where a list of allowed tools has its mode."""
    choice = body.get("tool_choice")
    match choice:
        case None | "none" | "auto":
            return dict(body)
        case {"type": "allowed_tools", "allowed_tools": dict(allowed)}:
            return body | {"tool_choice": choice | {"allowed_tools": allowed | {"mode": "auto"}}}
        case {"type": "allowed_tools"}:
            return body | {"tool_choice": choice | {"mode": "auto"}}
    return body | {"tool_choice": "auto"}


def list_credentials(body: Json) -> list[str]:
    """List the keys in a body with which the provider is to call remote MCP servers."""
    servers = [tool for tool in list_objects(body.get("tools")) if tool.get("type") == "mcp"]
    values = []
    for server in servers + list_objects(body.get("mcp_servers")):
        values += [server.get("authorization"), server.get("authorization_token")]
        for headers in list_objects(server.get("headers")):
            values += [value for name, value in headers.items() if is_secret_name(name)]
    # A scheme such as Bearer may come first.
    return [value.split()[-1] for value in values if isinstance(value, str) and value.strip()]
