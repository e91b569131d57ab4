"""Reads the text of a request file, and recognises its API."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NoReturn

from toolchat.config.schema import Api
from toolchat.core.tools import Json
from toolchat.dialects import DIALECTS
from toolchat.dialects.base import Dialect
from toolchat.dialects.foreign.parsed import BODY_TOO_DEEP, RequestError, check_body
from toolchat.sdk.exact_json import read_float

_FENCE = re.compile(r"^ {0,3}(?:```|~~~).*$", re.MULTILINE)
_HEADING = re.compile(r"(?:\s*+(?://|#).*\n)*+")
# Chat Completions comes first, since a body that fits several is taken for that.
_NATIVE_DIALECTS = [dialect for dialect in DIALECTS.values() if dialect.has_native_tools]


@dataclass(frozen=True)
class RequestFile:
    dialect: Dialect
    body: Json
    secrets: list[str] = field(default_factory=list, repr=False)
    """These are the keys in a `curl` command. They are only to be masked."""
    beta_headers: list[str] = field(default_factory=list)
    other_apis: list[Api] = field(default_factory=list)
    """The body fits these as well, and neither the file nor the user has said which is meant."""
    url: str = ""
    """A `curl` command has this address. It says whose rules hold, and nothing is sent to it."""


def read_request_file(text: str, api: Api | None, read_file: Callable[[str], str]) -> RequestFile:
    """Read a body or a `curl` command, or raise RequestError, which quotes nothing of the text.

    `api` is the one that the user has named. `read_file` gets the name in `-d @name`.
    """
    text = _drop_heading(_take_from_fence(text.replace("\r\n", "\n")))
    if not text.strip():
        raise RequestError("It is empty.")
    if text.lstrip().startswith(("{", "[")):
        body = _parse_body(text, "It")
        dialect, *others = _recognise(body, [], api)
        return RequestFile(dialect, body, other_apis=[each.name for each in others])

    # Many modules need RequestFile, and few sessions the shell's syntax.
    from toolchat.dialects.request_files.curl import read_curl

    request = read_curl(text, read_file)
    body = _parse_body(request.body, "The body of its curl command")
    dialect, *others = _recognise(body, request.paths, api)
    other_apis = [each.name for each in others]
    url = next((path for path in request.paths if "://" in path), "")
    return RequestFile(dialect, body, request.secrets, request.beta_headers, other_apis, url)


def _take_from_fence(text: str) -> str:
    """Return the first block of code, if this is Markdown. Lines keep their numbers."""
    match _FENCE.split(text, maxsplit=2):
        case [before, code, _]:
            return "\n" * before.count("\n") + code
    return text


def _drop_heading(text: str) -> str:
    """Blank the lines of comment at the start."""
    return _HEADING.sub(lambda heading: "\n" * heading[0].count("\n"), text, count=1)


def _refuse_constant(name: str) -> NoReturn:
    raise RequestError(f"The request has {name}, which is not a JSON number.")


def _parse_body(text: str, subject: str) -> Json:
    try:
        body: Json = json.loads(text, parse_float=read_float, parse_constant=_refuse_constant)
    except RecursionError:
        raise RequestError(BODY_TOO_DEEP) from None
    except json.JSONDecodeError as error:
        fault = f"{error.msg.removesuffix(' at')} at line {error.lineno}, column {error.colno}"
        raise RequestError(f"{subject} is not valid JSON: {fault}.{_advise(error)}") from None
    except ValueError:
        raise RequestError("The request has a number with too many digits.") from None
    if isinstance(body, list):
        raise RequestError(
            'It is an array, not a JSON object. Put messages in {"model": ..., "messages": [...]}.'
        )
    check_body(body)
    return body


def _advise(error: json.JSONDecodeError) -> str:
    rest = error.doc[error.pos :]
    if rest.startswith(("'", "True", "False", "None")):
        return " If Python has printed it, print json.dumps() of it instead."
    if error.msg == "Extra data" and rest.startswith("{"):
        return " It holds several objects. Keep only one."
    return ""


def _point_to_request(wrapper: Json) -> str:
    """A line of a batch or a log has its request inside."""
    for key in ("body", "params", "request", "json_data"):
        if isinstance(wrapper.get(key), dict):
            return f" If the request is under `{key}`, keep only that."
    return ""


def _recognise(body: Json, paths: list[str], api: Api | None) -> list[Dialect]:
    """List the APIs that may be meant, the likeliest first."""
    readable = [dialect for dialect in _NATIVE_DIALECTS if _can_read(dialect, body)]
    if not readable:
        raise RequestError(
            "It is no request of Chat Completions, Responses or Messages: "
            "it has neither a list of `messages` nor an `input`." + _point_to_request(body)
        )
    # A program may send one API's forms to another. That is a fault to be seen, not to be mended.
    addressed = [dialect for dialect in readable if _is_addressed(dialect, paths)]
    marked = [dialect for dialect in readable if dialect.bodies.is_marked(body)]
    fitting = addressed + (marked or readable)
    if api is None:
        return addressed or fitting
    if api not in [dialect.name for dialect in fitting]:
        raise RequestError(
            f"It is a request of {fitting[0].summary}, but --api is {api}, and toolchat does not "
            f"translate a request. Leave --api out, or give --api {fitting[0].name}."
        )
    return [DIALECTS[api]]


def _can_read(dialect: Dialect, body: Json) -> bool:
    try:
        dialect.read_request(body)
    except RequestError:
        return False
    return True


def _is_addressed(dialect: Dialect, paths: list[str]) -> bool:
    return any(path.rstrip("/").endswith(dialect.path) for path in paths)
