"""Reads a file of cases. Everything here blocks on the disk."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

from toolchat.config.document import Document, KeyPath
from toolchat.config.schema import Api, NoUnknownKeys, Profile
from toolchat.config.text_files import read_user_text
from toolchat.core.approval import MadeUpResult
from toolchat.core.errors import ConfigError, ToolchatError
from toolchat.core.events import Media
from toolchat.core.history import UserMessage
from toolchat.core.tools import Json, ToolSpec, find_tool
from toolchat.devtools.cases.case import Case, StubbedCall, Words, require_whole_history
from toolchat.devtools.cases.named_files import NamedFiles
from toolchat.dialects.request_files.reader import RequestFile
from toolchat.dialects.writing.request import Request
from toolchat.engine.tool_scope import match_tools
from toolchat.gate.stubs.reading import load_exactly, read_arguments, read_result, to_json_data
from toolchat.util.text import one_line

_MAX_QUOTED_CHARS = 64
_ITEM_NAMES = {"case": "Case", "calls": "call", "history": "history item"}
_EXPORT_SUFFIXES = (".json", ".md", ".html")
_OTHER_FILES = (
    "Give a session's JSON export to `toolchat tools rerun`, and a request to `toolchat why`. "
    "To save a case, press Ctrl+S in the inspector."
)

Value = TypeVar("Value")


@dataclass(frozen=True)
class _File(NoUnknownKeys):
    case: list[Any]


@dataclass(frozen=True)
class _Expectation(NoUnknownKeys):
    tool: str = ""
    arguments: Any = None
    calls: list[Any] = field(default_factory=list)
    never: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Entry(_Expectation):
    name: str = ""
    prompt: str | None = None
    system: str | None = None
    history: list[Any] = field(default_factory=list)
    tools: list[str] | None = None
    tools_from: str = ""
    definitions: str | None = None
    request: str | None = None
    api: Api | None = None


@dataclass(frozen=True)
class _Call(NoUnknownKeys):
    tool: str
    arguments: Any = field(default_factory=dict)
    result: Any = None
    error: Any = None
    together: bool = False
    attachments: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Words(NoUnknownKeys):
    user: str | None = None
    assistant: str | None = None
    attachments: list[str] = field(default_factory=list)


def read_cases(
    path: Path,
    tools: Sequence[ToolSpec],
    workspace: Path | None = None,
    request: RequestFile | None = None,
) -> list[Case]:
    """Read the cases for these loaded tools, or raise ConfigError with the line of a mistake.

    A case may name files in its own folder and the workspace. `request` serves each that has none.
    """
    text = read_user_text(path)
    try:
        reader = _Reader(path, text, tools, workspace, request)
    except ConfigError:
        if path.suffix.lower() in _EXPORT_SUFFIXES or text.lstrip().startswith("{"):
            raise ConfigError(f"{path} is not a TOML file of cases. {_OTHER_FILES}") from None
        raise
    if not reader.document.data:
        raise ConfigError(f"{path} has no case. Start one with a line [[case]] and a `prompt`.")
    entries = reader.document.validate(_File, reader.document.data).case
    return [reader.read_case(["case", position]) for position in range(len(entries))]


def read_expectation(text: str, never: Sequence[str], tools: Sequence[ToolSpec]) -> Case:
    """Read the keys that say what a case expects, as they were typed, or raise ConfigError."""
    for pattern in never:
        if not match_tools(tools, [pattern]):
            raise ConfigError(f"Never: {_describe_unknown(pattern, tools, '')}.")
    reader = _Reader(Path("Expected"), text, tools)
    entry = reader.document.validate(_Expectation, reader.document.data)
    return reader.read_expectation(replace(entry, never=[*entry.never, *never]), [], tools)


class _CaseDocument(Document):
    """Its errors count from 1, as the results of a check do."""

    def error_at(self, keys: KeyPath, problem: str, item: str = "") -> ConfigError:
        words: list[str] = []
        for key in keys:
            if isinstance(key, int) and words:
                words[-1] = f"{_ITEM_NAMES.get(words[-1], words[-1])} {key + 1}"
            else:
                words.append(str(key))
        message = str(super().error_at(keys, problem, item))
        dotted = ".".join(map(str, keys))
        return ConfigError(message.replace(f": {dotted}: ", f": {', '.join(words)}: ", 1))


class _Reader:
    def __init__(
        self,
        path: Path,
        text: str,
        tools: Sequence[ToolSpec],
        workspace: Path | None = None,
        request: RequestFile | None = None,
    ) -> None:
        self.document = _CaseDocument(path, text)
        self._exact = load_exactly(text)
        self._files = NamedFiles(path.parent, workspace or path.parent)
        self._default_request = request
        self._loaded = tools

    def read_case(self, at: KeyPath) -> Case:
        entry = self._validate(_Entry, at, self.document.data)
        request = self._read_request(entry, at)
        definitions = self._read_definitions(entry, at)
        given = Case(request=request, definitions=definitions)
        patterns = entry.tools
        if patterns is None and definitions:
            patterns = []
        hint = ""
        if entry.tools_from:
            hint = f"; the case was saved with {one_line(entry.tools_from, 400)}"
        elif request is None and not definitions:
            hint = "; --tools and --mcp load more tools"
        for pattern in patterns or ():
            self._require_match(pattern, self._loaded, [*at, "tools"], hint)

        offered = list(given.declared_tools)
        newer = self._find_newer(offered)
        if newer and (entry.request or entry.definitions):
            hint = f"; {newer[0].file} has replaced all the tools of the case"
        if request is None:
            offered += self._loaded if patterns is None else match_tools(self._loaded, patterns)
        history = [self._read_past([*at, "history", each]) for each in range(len(entry.history))]
        last = history[-1] if history else None
        awaits_reply = not isinstance(last, Words) or last.speaker == "user"
        if entry.prompt is None and not ((history or request) and awaits_reply):
            raise self.document.error_at(at, "give it a `prompt`")
        return replace(
            self.read_expectation(entry, at, offered, hint),
            prompt=entry.prompt,
            name=entry.name,
            system=entry.system,
            history=history or (),
            tools=patterns,
            tools_from=entry.tools_from,
            definitions=definitions,
            request=request,
        )

    # What is expected

    def read_expectation(
        self, entry: _Expectation, at: KeyPath, offered: Sequence[ToolSpec], hint: str = ""
    ) -> Case:
        if entry.calls and (entry.tool or entry.arguments):
            raise self.document.error_at([*at, "calls"], "give either `tool` or `calls`")
        calls = [self._read_call([*at, "calls", each]) for each in range(len(entry.calls))]
        for position, call in enumerate(calls):
            if call.media:
                place = [*at, "calls", position, "attachments"]
                raise self.document.error_at(place, "only a result in the history can have them")
        places = [([*at, "calls", each, "tool"], call.tool) for each, call in enumerate(calls)]
        if entry.tool:
            places.append(([*at, "tool"], entry.tool))
        for pattern in entry.never:
            self._require_match(pattern, offered, [*at, "never"], hint)
        for place, name in places:
            spec = find_tool(offered, name)
            if spec is None:
                problem = _describe_unknown(name, offered, hint)
                if find_tool(self._loaded, name):
                    problem = f"{name} is loaded, but is not among the tools that the case offers"
                raise self.document.error_at(place, problem, name)
            if match_tools([spec], entry.never):
                raise self.document.error_at(place, "`never` forbids this tool", name)

        arguments = entry.arguments
        if arguments is None:
            arguments = {}
        elif not isinstance(arguments, dict):  # A table is read as it has always been.
            arguments = self._convert(read_arguments, arguments, [*at, "arguments"])
        return Case(None, entry.tool, arguments, calls=calls or (), never=entry.never or ())

    def _require_match(
        self, pattern: str, tools: Sequence[ToolSpec], at: KeyPath, hint: str
    ) -> None:
        if not match_tools(tools, [pattern]):
            raise self.document.error_at(at, _describe_unknown(pattern, tools, hint))

    def _read_call(self, at: KeyPath) -> StubbedCall:
        entry = self._validate(_Call, at, self._exact)
        if entry.result is not None and entry.error is not None:
            raise self.document.error_at(at, "give it either `result` or `error`")
        result = None
        for key, written in (("result", entry.result), ("error", entry.error)):
            if written is not None:
                text = self._convert(read_result, written, [*at, key])
                result = MadeUpResult(text, is_error=key == "error")
        arguments = self._convert(read_arguments, entry.arguments, [*at, "arguments"])
        media = self._read_attachments(entry.attachments, at)
        return StubbedCall(entry.tool, arguments, result, entry.together, media)

    # What the model is given

    def _read_past(self, at: KeyPath) -> Words | StubbedCall:
        if "tool" in self._find_table(at, self._exact):
            call = self._read_call(at)
            if call.result is None:
                raise self.document.error_at(at, "give it either `result` or `error`")
            return replace(call, arguments=to_json_data(call.arguments))
        if "role" in self._find_table(at, self._exact):
            raise self.document.error_at(at, 'write { user = "..." } or { assistant = "..." }')
        entry = self._validate(_Words, at, self._exact)
        if entry.user is not None and entry.assistant is None:
            return Words("user", entry.user, self._read_attachments(entry.attachments, at))
        if entry.assistant is not None and entry.user is None and not entry.attachments:
            return Words("assistant", entry.assistant)
        raise self.document.error_at(at, "give it one of `user`, `assistant` and `tool`")

    def _read_attachments(self, names: Sequence[str], at: KeyPath) -> Sequence[Media]:
        with self._blaming([*at, "attachments"]):
            return tuple(map(self._files.read_attachment, names))

    def _read_request(self, entry: _Entry, at: KeyPath) -> RequestFile | None:
        request = self._default_request
        if entry.request is not None:
            with self._blaming([*at, "request"]):
                request = self._files.read_request(entry.request, entry.api)
            if newer := self._find_newer(request.dialect.read_request(request.body).tools):
                request = _with_tools(request, newer)
        elif entry.api is not None:
            raise self.document.error_at([*at, "api"], "it is only for a `request`")
        if request is None:
            return None

        for key, value in (("tools", entry.tools), ("definitions", entry.definitions)):
            if value is not None:
                source = "--request" if entry.request is None else "a `request`"
                raise self.document.error_at([*at, key], f"{source} has its own tools")
        with self._blaming([*at, "request"]):
            require_whole_history(request)
        return request

    def _read_definitions(self, entry: _Entry, at: KeyPath) -> Sequence[ToolSpec]:
        if entry.definitions is None:
            return ()
        with self._blaming([*at, "definitions"]):
            kept = self._files.read_definitions(entry.definitions)
        return self._find_newer(kept) or kept

    def _find_newer(self, kept: Sequence[ToolSpec]) -> list[ToolSpec]:
        """A loaded file of definitions replaces those of a case, if the two share a name."""
        names = {spec.name for spec in kept}
        declared = [spec for spec in self._loaded if spec.declaration and spec.file]
        files = {spec.file for spec in declared if spec.name in names}
        return [spec for spec in declared if spec.file in files]

    @contextmanager
    def _blaming(self, at: KeyPath) -> Iterator[None]:
        """Tell the fault of a named file as that of the line that names it."""
        try:
            yield
        except OSError as error:
            raise self.document.error_at(at, f"it cannot be read: {error.strerror}") from None
        except ToolchatError as error:
            raise self.document.error_at(at, str(error).rstrip(".")) from None

    # Shared steps

    def _find_table(self, at: KeyPath, data: Any) -> Json:
        for key in at:
            data = data[key]
        if not isinstance(data, dict):
            header = ".".join(key for key in at if isinstance(key, str))
            raise self.document.error_at(at, f"start each with a line [[{header}]]")
        return data

    def _validate(self, shape: type[Value], at: KeyPath, data: Json) -> Value:
        return self.document.validate(shape, self._find_table(at, data), at)

    def _convert(self, convert: Callable[[Any], Value], written: Any, at: KeyPath) -> Value:
        try:
            return convert(written)
        except ValueError as error:
            raise self.document.error_at(at, str(error)) from None
        except RecursionError:
            raise self.document.error_at(at, "it is nested too deeply") from None


def _describe_unknown(name: str, tools: Sequence[ToolSpec], hint: str) -> str:
    problem = f"no tool is named {one_line(name, _MAX_QUOTED_CHARS)!r}"
    near = get_close_matches(name, [spec.name for spec in tools], n=1, cutoff=0.8)
    if near:
        return f"{problem}; the nearest is {near[0]}{hint}"
    return problem + hint


def _with_tools(request: RequestFile, tools: Sequence[ToolSpec]) -> RequestFile:
    dialect = request.dialect
    profile = Profile(api=dialect.name, custom_tools=True, namespaces=True, strict=False)
    written = dialect.build_body(Request(profile=profile, tools=tools, entries=[UserMessage("-")]))
    return replace(request, body=request.body | {dialect.tools_field: written[dialect.tools_field]})
