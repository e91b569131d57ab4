"""Reads what a server's error blames: a tool's definition, a signature, a picture or a call.

Servers agree on no codes for these, so the patterns go by their words.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from toolchat.core.names import flat_name
from toolchat.core.tools import Json, ToolSpec
from toolchat.dialects.errors import error_message
from toolchat.util.text import head_and_tail, repair_surrogates, to_json

MAX_REJECTED_CALL_CHARS = 2000

_SIGNATURE = re.compile(
    "|".join(
        [
            r"(thought|thinking|reasoning).{0,30}signature",
            r"signature.{0,30}(thought|thinking|reasoning)",
            r"bound to a different conversation",
            r"thinking.{0,80}cannot be modified",
            r"invalid.{0,20}redacted_thinking",
            r"invalid_encrypted_content",
            r"encrypted.content.{0,200}(verif|decrypt|did not match)",
            r"(verif|decrypt).{0,40}encrypted.content",
            r"item with id .?rs_",
            r"of type .reasoning. was provided without",
            r"without its required .reasoning. item",
        ]
    ),
    re.IGNORECASE,
)
_DEFINITION = re.compile(
    "|".join(
        [
            r"schema",
            r"grammar",
            r"function_?declaration",
            r"\btools\b.{0,40}\b(parameters|name|description)\b",
            r"(invalid|parse|convert).{0,20}\b(tool|function) (definition|parameters)",
            r"(parse|convert) tools",
        ]
    ),
    re.IGNORECASE,
)
# This is all that Gemini and xAI say of many schemas.
_NO_CAUSE_GIVEN = re.compile(
    r"request contains an invalid argument|invalid arguments passed to the model",
    re.IGNORECASE,
)

# These speak of one picture's bytes. A model that takes no pictures is refused in other words.
_PICTURE = re.compile(
    "|".join(
        [
            r"(could not|cannot|unable to|failed to) (process|decode|load|identify|read)"
            r" (the |input )?image(?!s| input)",
            r"\bimage (appears to be|does not match|exceeds|dimensions?|size|(file )?is truncated)",
            r"\bimage (is )?(too (large|small|big)|corrupt|not valid)",
            r"(invalid|corrupt(ed)?|unsupported) (base64 )?image (data|format|file)",
            r"uploaded an unsupported image|not (represent )?a valid image|image_parse_error",
            r"\bimage: unknown format",
        ]
    ),
    re.IGNORECASE,
)

# These speak of one document, and not of a server that takes none.
_DOCUMENT = re.compile(
    r"could not process pdf|pdf specified (was|is)|maximum of \d+ pdf pages"
    r"|file.{0,20} is badly formatted or corrupted",
    re.IGNORECASE,
)

# These are Groq's words. A gateway passes them on under a code of its own.
_REJECTED_CALL = re.compile(
    r"tool_use_failed|tool call validation failed|failed to call a function",
    re.IGNORECASE,
)

# These match `tools[3]`, `tools.3`, `["tools", 3]`, and `tools[0].function_declarations[3]`.
_POSITION = re.compile(
    r"\btools\W{1,3}(?P<outer>\d{1,6})\b(\W{1,4}tools\W{1,3}(?P<inner>\d{1,6})\b)?"
    r"(\W{1,4}function_?declarations\W{1,3}(?P<declaration>\d{1,6})\b)?"
    r"|function_?declarations\W{1,3}(?P<only_declaration>\d{1,6})\b",
    re.IGNORECASE,
)
_WORD = re.compile(r"[\w-]+")
_NAMED_FUNCTION = re.compile(r"(?:function|tool) \\?['\"`]([\w.-]+)")


@dataclass(frozen=True)
class RejectedCall:
    """A call of the model's that the server has kept back, and answered with an error."""

    reason: str
    text: str
    """This is what the model wrote. It is empty if the server does not say."""


def read_rejected_call(error: object) -> RejectedCall | None:
    """Read the JSON of an error. Groq checks calls itself, and reports a bad one in this way."""
    if isinstance(error, dict) and isinstance(error.get("error"), dict):
        error = error["error"]
    if not isinstance(error, dict):
        return None
    reason = error_message(error)
    if error.get("code") != "tool_use_failed" and not _REJECTED_CALL.search(reason):
        return None

    written = error.get("failed_generation") or ""
    if not isinstance(written, str):
        written = to_json(written)
    text = head_and_tail(repair_surrogates(written.strip()), MAX_REJECTED_CALL_CHARS)
    return RejectedCall(reason, text)


def blames_signature(message: str) -> bool:
    """Tell whether a server refuses the signed or encrypted reasoning of an earlier reply."""
    return _SIGNATURE.search(message) is not None


def blames_picture(message: str) -> bool:
    """Tell whether a server refuses some picture for its bytes, type or size."""
    return _PICTURE.search(message) is not None


def blames_document(message: str) -> bool:
    """Tell whether a server refuses some document for its bytes or its length."""
    return _DOCUMENT.search(message) is not None


def may_blame_definition(message: str) -> bool:
    """Tell whether the definition of some tool, named or not, may be what a server refuses."""
    return bool(_DEFINITION.search(message) or _NO_CAUSE_GIVEN.search(message))


def find_blamed_tools(
    error_text: str,
    sent_tools: Sequence[tuple[str, Json]],
    specs: Sequence[ToolSpec],
) -> list[ToolSpec]:
    """Find the tools that an error points at, by their names or else by their positions.

    `sent_tools` is what `Dialect.read_tools` gives for the refused request, and `specs` are the
    tools that it was made from.
    """
    named = _find_named(error_text, specs)
    if named:
        return named
    flat_names = {_name_at(position, sent_tools) for position in _POSITION.finditer(error_text)}
    return [spec for spec in specs if spec.sent_name in flat_names]


def _find_named(error_text: str, specs: Sequence[ToolSpec]) -> list[ToolSpec]:
    quoted = set(_NAMED_FUNCTION.findall(error_text))
    named = [spec for spec in specs if spec.sent_name in quoted or spec.name in quoted]
    if named:
        return named

    # A tool in a native namespace goes by its short name, which others may share.
    same_short_name = [spec for spec in specs if spec.short_name in quoted]
    if len(same_short_name) == 1:
        return same_short_name

    # An error that has several names may only be repeating the request.
    words = set(_WORD.findall(error_text))
    mentioned = [spec for spec in specs if spec.sent_name in words]
    if len(mentioned) == 1:
        return mentioned
    return []


def _name_at(position: re.Match[str], sent_tools: Sequence[tuple[str, Json]]) -> str | None:
    # Gemini has either one tool with all the declarations, or one tool for each.
    declaration = position["declaration"] or position["only_declaration"]
    index = int(position["outer"] or 0) + int(declaration or 0)
    if index >= len(sent_tools):
        return None
    name, entry = sent_tools[index]
    if position["inner"] is None:
        return name

    members = entry.get("tools", [])
    inner_index = int(position["inner"])
    if inner_index >= len(members):
        return None
    return flat_name(f"{name}.{members[inner_index]['name']}")
