"""Finds the tool behind a name that a model has wrapped in the habits of its training."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from toolchat.core.tools import ToolSpec, find_tool
from toolchat.util.text import to_json

MAX_LOOSE_NAME_CHARS = 400

# These are such as `<|channel|>`, DeepSeek's with wide bars, `</tool_call>` and `[TOOL_CALLS]`.
_CONTROL_TOKEN = re.compile(r"<[^<>]*>|\[[A-Z_]+\]")
_PREFIX = re.compile(r"(?:\w*to=)|(?:functions?|tools?|default_api)(?:[.:/=]|__)")
# Kimi numbers its calls, and some models keep the parentheses.
_SUFFIX = re.compile(r"(?::\d+|\(\))$")
_QUOTES = "\"'`"


@dataclass(frozen=True)
class NamedTool:
    spec: ToolSpec
    mend: str = ""
    """If the name was not one of the tool's own spellings, this says how it was read."""


def resolve_name(tools: Sequence[ToolSpec], name: str, namespace: str = "") -> NamedTool | None:
    """Return None if the name means no tool, or could mean two. An exact name always wins."""
    exact = _find_exact(tools, name, namespace)
    if exact is not None:
        return NamedTool(exact)
    if len(name) > MAX_LOOSE_NAME_CHARS:
        return None

    found = {}
    for spelling in _list_spellings(name):
        spec = _find_exact(tools, spelling, namespace)
        if spec is not None:
            found[spec.name] = spec
    if len(found) != 1:
        return None
    [spec] = found.values()
    return NamedTool(spec, f"read the name {to_json(name)} as {spec.name}")


def _find_exact(tools: Sequence[ToolSpec], name: str, namespace: str) -> ToolSpec | None:
    if not name.startswith("functions."):
        return find_tool(tools, name, namespace)
    # `find_tool` would drop this prefix in silence, even if it is a real namespace.
    for spec in tools:
        if spec.name == name:
            return spec
    return None


def _list_spellings(name: str) -> Iterator[str]:
    """Yield each part between control tokens, with none of its prefixes removed, one, and so on."""
    for part in _CONTROL_TOKEN.split(name):
        spelling = "".join(part.split()).strip(_QUOTES)
        spelling = _SUFFIX.sub("", spelling)
        while spelling:
            yield spelling
            prefix = _PREFIX.match(spelling)
            if prefix is None:
                break
            spelling = spelling[prefix.end() :]
