"""What each API must be able to do with a body that another program has written."""

from abc import ABC, abstractmethod

from toolchat.core.tools import Json
from toolchat.dialects.parsed import ParsedRequest, RequestError
from toolchat.dialects.request import Request

# A body holds arguments and schemas, which have a lower limit of their own.
MAX_BODY_NESTING = 128
BODY_TOO_DEEP = f"The request is nested past the limit of {MAX_BODY_NESTING} levels."


class Bodies(ABC):
    """No method changes the body that it is given, or the order of its keys.

    But for `read` and `read_system_prompt`, they are given only bodies that `read` accepts.
    """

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


def check_body(body: object) -> None:
    """Raise RequestError unless this is an object that can be read and copied safely."""
    if not isinstance(body, dict):
        raise RequestError("The request is not a JSON object.")
    level: list[object] = [body]
    for _ in range(MAX_BODY_NESTING + 1):
        containers = [item for item in level if isinstance(item, dict | list)]
        if not containers:
            return
        level = []
        for container in containers:
            level.extend(container.values() if isinstance(container, dict) else container)
    raise RequestError(BODY_TOO_DEEP)


def without(fields: Json, *keys: str) -> Json:
    return {key: value for key, value in fields.items() if key not in keys}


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
