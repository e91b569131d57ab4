"""Finds a call that has come as text, and tells it from an example and from talk about a tool.

Every pattern here is bounded or possessive, so that a search takes linear time.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from toolchat.core.tools import ToolSpec
from toolchat.dialects.text_calls.code import Block, split_code
from toolchat.dialects.text_calls.fitting import ToolIndex
from toolchat.dialects.text_calls.formats import (
    MAX_START_CHARS,
    READ_FORMATS,
    UNREAD_FORMATS,
    CallFormat,
)
from toolchat.dialects.text_calls.intent import (
    CALL_FENCE,
    CALL_LANGUAGES,
    find_meant_blocks,
    is_explained,
    is_plainly_example,
)
from toolchat.dialects.text_calls.readers import NAME

_TAGGED_FORMATS = (*READ_FORMATS, *UNREAD_FORMATS)

_MAX_BLOCKS = 8
_MAX_CHARS_TO_NAME = 100

# After more than brackets, an outer tag or a word, a call is a part of a program or a document.
_BEFORE_LONE_CALL = re.compile(r"[\s\[]*+(?:<[^<>]++>\s*+)?\w{0,16}+ ?")

_KEYWORD = r"""\s*+(?:\w{1,64}+ ?=|["'{)])"""
_LINE_START = r"(?m:^)[ \t]{0,3}+"

# These have no tag of their own, so they count only with the whole name of an offered tool.
_NAMED_FORMATS = (
    CallFormat("pythonic list", "pythonic", rf"\[\s*+{NAME}\({_KEYWORD}"),
    CallFormat("GLM XML", "glm45", rf"<tool_call>\s*+{NAME}"),
    CallFormat("Gemma 4", "gemma4", rf"call:(?:default_api:)?{NAME}\{{"),
    CallFormat("Kimi K2", "kimi_k2", rf"functions\.{NAME}:\d{{1,4}}+\s*+[{{<]"),
    CallFormat("Harmony", "openai", rf"to={NAME} ?(?:<\||json|code|\{{)"),
    CallFormat("ReAct", "", rf"Action: ?{NAME}\s*+Action Input:"),
    CallFormat("XML", "", rf"""<{NAME}(?:>\s*+[<{{]| \w{{1,64}}+=["']| ?/>)"""),
    CallFormat("XML", "", rf"<(?:tool_name|name|function)>\s*+{NAME}\s*+</\w{{1,16}}+>\s*+[<{{]"),
    CallFormat("XML", "", rf"""<(?:tool|function|call) name=["']{NAME}["']"""),
    CallFormat("bracketed note", "", rf"\[(?:Calling tool|Called tool|Tool call):? {NAME}"),
    CallFormat("name and JSON", "", rf'{_LINE_START}{NAME}(?:\[ARGS\])?\s{{0,4}}+\{{\s*+["}}]'),
)
_PYTHON_CALL = CallFormat("Python call", "", rf"{_LINE_START}(?:print\()?{NAME}\({_KEYWORD}")
_CODE_FENCE = CallFormat("Gemini tool_code", "", rf"{NAME}\(")

# A format that is not listed still has a control token or a tag, and soon after it a tool's name.
_CONTROL_TOKEN = r"<[|｜][^<>\s]{1,40}+>"
_TAG_OF_CALLS = r"[<\[](?=[\w:\-]{0,24}?(?i:tool|func|call|action|invoke))[\w:\-]{1,48}+[>\]](?!\()"
_UNKNOWN = CallFormat("unknown format", "", f"{_CONTROL_TOKEN}|{_TAG_OF_CALLS}")
# In a sentence about the tool, other words follow its name.
_CALLED_NAME = re.compile(rf"""(?<![\w.\-]){NAME} ?["'({{<\[\n]""")
# A name with its arguments is a call in any format, if such a tag or a note in brackets holds it.
_WRAPPER = re.compile(
    rf"{_LINE_START}(?:(?=<){_TAG_OF_CALLS}(?:\s*+<[^<>]++>[\w.\-]*+)*+|\[[^\W\d][^\[\]\n]*+)\Z"
)
_REST_OF_SENTENCE = re.compile(r"[^\n]{0,500}+(?<=[\w.!?\u3002])$", re.MULTILINE)

_QUOTE = "[\"']"
_STRING = r"""["'][^"'\n]{0,500}+["']"""
_NAME_KEY = rf"{_QUOTE}(?:name|tool|tool_name|function|function_name|action|recipient_name){_QUOTE}"
_ARGUMENTS_KEY = rf"{_QUOTE}(?:arguments|parameters|params|args|(?:action_|tool_)?input){_QUOTE}"
_WRAPPER_KEY = rf"{_QUOTE}(?:function|(?:tool|function)_?(?:[cC]alls?|uses?)){_QUOTE}"
_IDLE_PAIR = (
    rf"{_QUOTE}(?:type|id|index|role|content|thought|(?:tool_)?call_id){_QUOTE}"
    rf"\s*+:\s*+(?:{_STRING}|\w{{1,9}}+)\s*+,\s*+"
)
_WRAPPERS = rf"\{{\s*+(?:{_IDLE_PAIR}|{_WRAPPER_KEY}\s*+:\s*+\[?\s*+\{{\s*+){{0,8}}"
_NAME_PAIR = rf"{_NAME_KEY}\s*+:\s*+{_QUOTE}{NAME}{_QUOTE}\s*+"

# With a schema in the place of its arguments, it is a tool's definition.
_SCHEMA = r'\s*+\{\s*+"type"\s*+:\s*+"object"\s*+,\s*+"(?:properties|required)"'
_ARGUMENTS = rf"{_ARGUMENTS_KEY}\s*+:(?!{_SCHEMA})"

_JSON = CallFormat("JSON", "", rf"{_WRAPPERS}{_NAME_PAIR},\s*+(?:{_IDLE_PAIR})?{_ARGUMENTS}")
_JSON_NAMED_LAST = CallFormat("JSON", "", rf"(?s){_WRAPPERS}{_ARGUMENTS}.*?{_NAME_PAIR}\}}")
_JSON_NAME_ALONE = CallFormat("JSON", "", rf'\{{\s*+"name"\s*+:\s*+"{NAME}"\s*+\}}')


@dataclass(frozen=True)
class _Found:
    format: CallFormat
    position: int


def find_leak(text: str, tools: Sequence[ToolSpec]) -> CallFormat | None:
    """Return the format of a call in a reply's text. `tools` are those that were offered."""
    index = ToolIndex(tools)
    if not tools or not _may_have_leak(text, index):
        return None
    finder = _Finder(index)
    text = text.strip()
    prose, blocks = split_code(text)
    return (
        finder.search_prose(prose)
        or finder.search_blocks(find_meant_blocks(prose, blocks))
        or finder.search_unclosed_block(blocks)
    )


def _may_have_leak(text: str, index: ToolIndex) -> bool:
    """Most answers have no tag, no tool's name and no fence for calls, and are read no further."""
    if index.may_be_named_in(text) or any(language in text for language in CALL_LANGUAGES):
        return True
    return any(each.may_be_in(text) for each in _TAGGED_FORMATS)


def shows_call(text: str, tools: Sequence[ToolSpec]) -> bool:
    """Tell whether a text has the tags of a call to one of the tools, even as an example."""
    found = _find_tagged(text)
    return found is not None and _names_a_tool(text, found, ToolIndex(tools))


def may_hold_call(text: str, tools: Sequence[ToolSpec]) -> bool:
    """Tell whether an answer has something that may be a call, and is not plainly an example."""
    index = ToolIndex(tools)
    if not index.may_be_named_in(text):
        return False
    tagged = _find_tagged(text)
    if (
        tagged
        and _names_a_tool(text, tagged, index)
        and not is_plainly_example(text, tagged.position)
    ):
        return True

    prose, blocks = split_code(text.strip())
    for call in index.find_fitting_calls(prose):
        # In a sentence, the model is telling of a call.
        is_in_sentence = _REST_OF_SENTENCE.match(prose, call.argument_start)
        if not is_in_sentence and not is_plainly_example(prose, call.name_start):
            return True
    for block in blocks[-_MAX_BLOCKS:]:
        is_example = is_plainly_example(block.lead_in, len(block.lead_in))
        if not is_example and any(index.find_fitting_calls(block.code[:MAX_START_CHARS])):
            return True
    return False


class _Finder:
    def __init__(self, tools: ToolIndex) -> None:
        self._tools = tools

    def search_prose(self, prose: str) -> CallFormat | None:
        tagged = _find_tagged(prose)
        # A model may invent a name, so another tool's is let pass only in an explanation.
        if tagged and (
            _names_a_tool(prose, tagged, self._tools) or not is_explained(prose, tagged.position)
        ):
            return tagged.format
        untagged = self._find_untagged(prose)
        if untagged and not is_explained(prose, untagged.position):
            return untagged.format
        return None

    def search_blocks(self, blocks: list[Block]) -> CallFormat | None:
        for block in blocks[:_MAX_BLOCKS]:
            if CALL_FENCE.match(block.language):
                found = self._find_json(block.code)
                return found.format if found else _CODE_FENCE
            found = self._find_in_block(block.code)
            if found:
                return found.format
        return None

    def search_unclosed_block(self, blocks: list[Block]) -> CallFormat | None:
        """A model that forgets to close its code goes on to its call, on a line of its own."""
        if not blocks or not blocks[-1].is_unclosed:
            return None
        code = blocks[-1].code
        found = _find_tagged(code)
        if (
            found
            and code.endswith("\n", 0, found.position)
            and _names_a_tool(code, found, self._tools)
        ):
            return found.format
        return None

    def _find_in_block(self, code: str) -> _Found | None:
        found = _find_tagged(code)
        if found is None or not _names_a_tool(code, found, self._tools):
            found = self._find_untagged(code)
        if found and _BEFORE_LONE_CALL.fullmatch(code[: found.position]):
            return found
        return None

    def _find_untagged(self, text: str) -> _Found | None:
        if not self._tools.may_be_named_in(text):
            return None
        formats = list(_NAMED_FORMATS)
        if text.rstrip().endswith(")"):
            formats.append(_PYTHON_CALL)
        for each in formats:
            for start in each.sign.finditer(text):
                if self._tools.find(start["name"]):
                    return _Found(each, start.start())
        return self._find_json(text) or self._find_unknown(text) or self._find_wrapped(text)

    def _find_wrapped(self, text: str) -> _Found | None:
        for call in self._tools.find_fitting_calls(text):
            earliest = max(0, call.name_start - MAX_START_CHARS)
            wrapper = _WRAPPER.search(text, earliest, call.name_start)
            if wrapper and "]" not in text[call.name_start : call.argument_start]:
                return _Found(_UNKNOWN, wrapper.start())
        return None

    def _find_unknown(self, text: str) -> _Found | None:
        for tag in _UNKNOWN.sign.finditer(text):
            words = _CALLED_NAME.finditer(text, tag.end(), tag.end() + _MAX_CHARS_TO_NAME)
            if any(self._tools.find(word["name"]) for word in words):
                return _Found(_UNKNOWN, tag.start())
        return None

    def _find_json(self, text: str) -> _Found | None:
        """Look at the first object alone. One that is nested in other data is part of an answer."""
        first = re.search(rf"\{{\s*+{_QUOTE}", text)
        if first is None:
            return None
        for each in (_JSON, _JSON_NAMED_LAST):
            call = each.sign.match(text, first.start())
            if call and (
                self._tools.find(call["name"]) or call["name"] in self._tools.by_short_name
            ):
                return _Found(each, first.start())

        alone = _JSON_NAME_ALONE.sign.fullmatch(text.strip())
        tool = self._tools.find(alone["name"]) if alone else None
        if tool and not tool.parameters.get("required"):
            return _Found(_JSON_NAME_ALONE, first.start())
        return None


def _names_a_tool(text: str, found: _Found, tools: ToolIndex) -> bool:
    start = text[found.position : found.position + MAX_START_CHARS]
    return any(name in start for name in tools.by_whole_name)


def _find_tagged(text: str) -> _Found | None:
    """Find the earliest call, since its arguments may quote another format."""
    finds = []
    for each in _TAGGED_FORMATS:
        start = each.may_be_in(text) and each.sign.search(text)
        if start:
            finds.append(_Found(each, start.start()))
    return min(finds, key=lambda found: found.position, default=None)
