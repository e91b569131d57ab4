"""Examines one request that has not been sent, and reads the file that `why` is given."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from toolchat.config.schema import Api
from toolchat.config.text_files import read_user_text
from toolchat.core import events as ev
from toolchat.core.errors import ConfigError
from toolchat.core.tools import Json
from toolchat.devtools.why.excerpts import excerpt_at
from toolchat.devtools.why.findings import Examination, Finding
from toolchat.dialects import dialect_named
from toolchat.dialects.base import Dialect
from toolchat.dialects.foreign.bodies import list_credentials
from toolchat.engine.request_loading import parse_request_text, read_request_text
from toolchat.sdk.exact_json import read_json
from toolchat.sessions.export import JSON_FORMAT
from toolchat.sessions.importing import parse_export
from toolchat.sessions.trace import Trace
from toolchat.util.formatting import pluralize
from toolchat.util.masking import Masker

_EXPORT_MARK = re.compile(rf'"format"\s*:\s*"{JSON_FORMAT}"')


@dataclass(frozen=True)
class UnsentRequest:
    dialect: Dialect
    body: Json
    url: str = ""
    """This only says which provider's rules hold. Nothing is ever sent to it."""


def read_file(path: Path, api: Api | None, masker: Masker) -> UnsentRequest | Trace:
    """Read a request file or a session's JSON export, or raise ToolchatError. This blocks."""
    text = _read_text(path)
    if _is_export(text):
        return Trace(parse_export(text, path).records)
    file = parse_request_text(text, path, api)
    for secret in (*file.secrets, *list_credentials(file.body)):
        masker.add(secret)
    return UnsentRequest(file.dialect, file.body, file.url)


def _read_text(path: Path) -> str:
    """Only an export may be past the size limit of a request."""
    try:
        return read_request_text(path)
    except ConfigError:
        with suppress(ConfigError):
            if path.is_file() and _is_export(text := read_user_text(path)):
                return text
        raise


def _is_export(text: str) -> bool:
    """A damaged export counts too, so that its error speaks of an export."""
    if not _EXPORT_MARK.search(text):
        return False
    try:
        document = read_json(text)
    except (ValueError, RecursionError):
        return text.lstrip().startswith("{")  # Otherwise it may be a curl command.
    return isinstance(document, dict) and document.get("format") == JSON_FORMAT


def read_loaded(trace: Trace) -> UnsentRequest | None:
    """Return the request of the user's own that a session goes on from, if it has one."""
    for _, event in reversed(trace.records):
        if isinstance(event, ev.RequestLoaded):
            with suppress(ValueError, RecursionError):
                body = read_json(event.body)
                if isinstance(body, dict):
                    return UnsentRequest(dialect_named(event.api), body)
    return None


def examine_request(request: UnsentRequest, masker: Masker) -> Examination:
    """Check a request by the rules. Whatever is in it is the fault of the app that built it."""
    dialect = request.dialect
    body = request.body
    findings = [
        Finding.of(replace(each, culprit="app"), masker, excerpt_at(body, each.pointer, masker))
        for each in dialect.check_request(body, request.url)
    ]
    history = body.get(dialect.prompt_fields[-1])
    messages = pluralize(len(history) if isinstance(history, list) else 1, "message")
    tools = pluralize(len(dialect.read_tools(body)), "tool")
    summary = f"Examined a request of {dialect.summary}, with {messages} and {tools}."
    return Examination(findings, summary)
