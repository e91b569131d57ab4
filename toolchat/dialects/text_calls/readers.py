"""Reads the calls between a format's tags. All of the text must fit, or none of it is taken."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from toolchat.core.tools import Json
from toolchat.dialects.calls.literals import (
    ArgumentsError,
    build_object,
    parse_json,
    parse_python_arguments,
    parse_python_calls,
)
from toolchat.util.text import to_json

NAME = r"(?P<name>[\w.\-]{1,128}+)"
XML_PREFIX = r"(?:\w{1,16}+:|｜DSML｜ ?)?"

_NAME_KEYS = ("name", "tool_name")
_ARGUMENT_KEYS = ("arguments", "parameters", "args", "input")
_IDLE_KEYS = ("id", "type", "tool_call_id")
_KEY = r"""(?P<key>[^<>"'\n]{1,256}+)"""
_SPACE = re.compile(r"\s*")


class FormatError(ArgumentsError):
    """The text does not follow its format."""


@dataclass(frozen=True)
class WrittenCall:
    name: str
    arguments: Json
    """A format that has no types gives strings here. The tool's schema types them later."""


class _Cursor:
    """Walks through a text once, passing over the space between its parts."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._position = 0

    @property
    def is_at_end(self) -> bool:
        return self.accept(r"\Z") is not None

    def accept(self, pattern: str) -> re.Match[str] | None:
        self._skip_space()
        found = re.compile(pattern).match(self._text, self._position)
        if found:
            self._position = found.end()
        return found

    def expect(self, pattern: str) -> re.Match[str]:
        found = self.accept(pattern)
        if found is None:
            raise FormatError("a tag is missing")
        return found

    def take_value(self, opener: str, closer: str) -> str:
        """Take raw text, and the closing tag after it."""
        end = re.compile(closer).search(self._text, self._position)
        if end is None:
            raise FormatError("a value has no end")
        value = self._text[self._position : end.start()]
        # Otherwise a value that lacks its closing tag would swallow the next one.
        if re.search(opener, value):
            raise FormatError("a value runs into the next")
        self._position = end.end()
        return value

    def take_json(self) -> Any:
        self._skip_space()
        start = self._position
        try:
            _, self._position = json.JSONDecoder(strict=False).raw_decode(self._text, start)
        except (ValueError, RecursionError):
            raise FormatError("the JSON is broken") from None
        return parse_json(self._text[start : self._position])

    def _skip_space(self) -> None:
        space = _SPACE.match(self._text, self._position)
        assert space  # The pattern matches an empty text too.
        self._position = space.end()


def read_json(text: str) -> Iterator[WrittenCall]:
    """Read `{"name": ..., "arguments": ...}`: one, several in a row, or a list of them."""
    for envelope in _flatten(_parse_values(text)):
        yield _open_envelope(envelope)


def _parse_values(text: str) -> list[Any]:
    cursor = _Cursor(text)
    values = []
    try:
        while not cursor.is_at_end:
            values.append(cursor.take_json())
    except FormatError:
        literals = parse_python_arguments(text)
        if literals is None or literals.keywords:
            raise
        return literals.positional
    return values


def _flatten(values: Iterable[Any]) -> Iterator[Any]:
    for value in values:
        if isinstance(value, list):
            yield from value
        else:
            yield value


def _open_envelope(value: Any) -> WrittenCall:
    envelope = _require_object(value)
    if isinstance(envelope.get("function"), dict):
        envelope = envelope["function"]

    names = [envelope[key] for key in _NAME_KEYS if key in envelope]
    if not names or not isinstance(names[0], str):
        raise FormatError("the call has no name")
    for key in _ARGUMENT_KEYS:
        if key in envelope:
            return WrittenCall(names[0], _decode_arguments(envelope[key]))
    # They may be under a key that is not known here, and the tool must not run without them.
    if envelope.keys() - {*_NAME_KEYS, *_IDLE_KEYS}:
        raise FormatError("the call has no arguments")
    return WrittenCall(names[0], {})


def _decode_arguments(value: Any) -> Json:
    if value is None or value == "":
        return {}
    if isinstance(value, str):
        value = parse_json(value)
    return _require_object(value)


def _require_object(value: Any) -> Json:
    if not isinstance(value, dict):
        raise FormatError("an object was expected")
    return value


def read_keyed_json(text: str) -> Iterator[WrittenCall]:
    """Read `[{"NAME": {...}}]`."""
    for entry in _flatten(_parse_values(text)):
        for name, arguments in _require_object(entry).items():
            yield WrittenCall(name, _require_object(arguments))


def read_python(text: str) -> Iterator[WrittenCall]:
    """Read `[NAME(key=value), ...]`."""
    calls = parse_python_calls(text)
    if calls is None or any(arguments.positional for _, arguments in calls):
        raise FormatError("it is not a list of calls with keywords")
    for name, arguments in calls:
        yield WrittenCall(name, arguments.keywords)


def read_function_xml(text: str) -> Iterator[WrittenCall]:
    """Read `<function=NAME><parameter=KEY>VALUE</parameter></function>`."""
    cursor = _Cursor(text)
    while not cursor.is_at_end:
        name = cursor.expect(rf"<function={NAME}>")["name"]
        pairs = []
        while not cursor.accept("</function>"):
            key = cursor.expect(rf"<parameter={_KEY}>")["key"]
            value = cursor.take_value("<parameter=", "</parameter>")
            # The template puts each value on lines of its own. Any other space is the value's.
            pairs.append((key.strip(), value.removeprefix("\n").removesuffix("\n")))
        yield WrittenCall(name, build_object(pairs))


def read_lone_function_xml(text: str) -> Iterator[WrittenCall]:
    return read_function_xml(f"<function={text}</function>")


def read_function_json(text: str) -> Iterator[WrittenCall]:
    """Read `NAME>{...}`, which follows `<function=`."""
    name, _, arguments = text.partition("{")
    yield WrittenCall(name.rstrip(">= \n"), _require_object(parse_json("{" + arguments)))


def read_invoke_xml(text: str) -> Iterator[WrittenCall]:
    """Read `<invoke name="NAME"><parameter name="KEY">VALUE</parameter></invoke>`."""
    opener = rf"<{XML_PREFIX}parameter name="
    cursor = _Cursor(text)
    while not cursor.is_at_end:
        name = cursor.expect(rf"""<{XML_PREFIX}invoke name=["']?{NAME}["']?>""")["name"]
        pairs = []
        while not cursor.accept(rf"</{XML_PREFIX}invoke>"):
            tag = cursor.expect(rf"""{opener}["']?{_KEY}["']?(?: string="(?P<raw>true|false)")?>""")
            value = cursor.take_value(opener, rf"</{XML_PREFIX}parameter>")
            is_json = tag["raw"] == "false"
            pairs.append((tag["key"], parse_json(value) if is_json else value))
        yield WrittenCall(name, build_object(pairs))


def read_lone_invoke_xml(text: str) -> Iterator[WrittenCall]:
    return read_invoke_xml(f"<invoke name={text}</invoke>")


def read_key_value_xml(text: str) -> Iterator[WrittenCall]:
    """Read `NAME<arg_key>KEY</arg_key><arg_value>VALUE</arg_value>`."""
    cursor = _Cursor(text)
    name = cursor.expect(NAME)["name"]
    pairs = []
    while not cursor.is_at_end:
        key = cursor.expect(rf"<arg_key>{_KEY}</arg_key>\s*+<arg_value>")["key"]
        pairs.append((key.strip(), cursor.take_value("<arg_key>", "</arg_value>")))
    yield WrittenCall(name, build_object(pairs))


def read_deepseek(text: str) -> Iterator[WrittenCall]:
    """V3 puts the name after the separator and fences the JSON. V3.1 puts the name before it."""
    cursor = _Cursor(text)
    while not cursor.is_at_end:
        cursor.expect("<｜tool▁call▁begin｜>")
        header = cursor.accept(rf"function<｜tool▁sep｜>{NAME}\s*+```(?:json)?")
        header = header or cursor.expect(rf"{NAME}<｜tool▁sep｜>")
        arguments = _require_object(cursor.take_json())
        cursor.expect(r"(?:```)?\s*+<｜tool▁call▁end｜>")
        yield WrittenCall(header["name"], arguments)


def read_kimi(text: str) -> Iterator[WrittenCall]:
    """The name is inside the call's id, `functions.NAME:0`."""
    cursor = _Cursor(text)
    while not cursor.is_at_end:
        cursor.expect(r"<\|tool_call_begin\|>")
        name = cursor.expect(rf"(?:functions\.)?{NAME}(?::\d++)?")["name"]
        cursor.expect(r"<\|tool_call_argument_begin\|>")
        arguments = _require_object(cursor.take_json())
        cursor.expect(r"<\|tool_call_end\|>")
        yield WrittenCall(name, arguments)


def read_gemma(text: str) -> Iterator[WrittenCall]:
    """Read `call:NAME{key:value}`, whose keys are bare and whose strings lie between two tokens."""
    header = _Cursor(text).expect(f"call:{NAME}")
    quote = '<|"|>' if '<|"|>' in text else "<escape>"
    parts = text[header.end() :].split(quote)
    if len(parts) % 2 == 0:
        raise FormatError("a string has no end")

    parts[0::2] = [_quote_keys(structure) for structure in parts[0::2]]
    parts[1::2] = [to_json(string) for string in parts[1::2]]
    yield WrittenCall(header["name"], _require_object(parse_json("".join(parts))))


def _quote_keys(structure: str) -> str:
    return re.sub(r"([{,]\s*+)([\w\-]++)(?=:)", r'\1"\2"', structure)
