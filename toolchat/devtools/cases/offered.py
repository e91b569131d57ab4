"""Works out which tools a request of toolchat's own offered, and which of them have code."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from toolchat.config.setup import Setup
from toolchat.core.errors import ConfigError
from toolchat.core.names import RESULT_READ, TOOL_SEARCH, dotted_name, namespace_of, plain_name
from toolchat.core.tools import Json, ToolSpec, find_tool
from toolchat.dialects.base import Dialect
from toolchat.engine.tool_scope import match_tools
from toolchat.toolsets.declared.file import read_tool_file

# The description of the search has such a line for each namespace with deferred tools.
_SEARCHABLE = re.compile(r"^- ([\w-]+): ", re.MULTILINE)


@dataclass(frozen=True)
class Offered:
    patterns: list[str]
    """These name the tools with code, whose descriptions a check reads anew."""
    definitions: list[ToolSpec]
    specs: list[ToolSpec]
    """These are all the tools that are known, of both kinds."""


def find_offered(
    dialect: Dialect, body: Json, setup: Setup, loaded: Sequence[ToolSpec], *, has_code: bool
) -> Offered:
    """Without `has_code`, a tool that is not loaded cannot be had again. This blocks."""
    declared = [*_read_declared(setup), *(spec for spec in loaded if spec.declaration)]
    sent, searchable = _list_sent(dialect, body, [*declared, *loaded])
    definitions = []
    with_code = []
    for spec in sent:
        own = find_tool(declared, spec.name)
        real = find_tool(loaded, spec.name)
        name = dotted_name(spec.name)
        if own is not None:
            definitions.append(own)
        elif spec.name in (TOOL_SEARCH, RESULT_READ):
            continue
        elif real is not None or (has_code and namespace_of(name)):
            with_code.append(real or replace(spec, name=name, declaration=None))
        else:
            definitions.append(spec)

    if not has_code:
        searchable = [name for name in searchable if match_tools(loaded, [f"{name}.*"])]
    known = {spec.name: spec for spec in [*with_code, *loaded]}.values()
    patterns = []
    for namespace in dict.fromkeys([*(spec.namespace for spec in with_code), *searchable]):
        if any(namespace_of(name) == namespace for name in setup.switched_off):
            names = [spec.name for spec in known if spec.namespace == namespace]
            patterns += [name for name in names if name not in setup.switched_off]
        else:
            patterns.append(f"{namespace}.*")
    return Offered(patterns, definitions, [*match_tools(list(known), patterns), *definitions])


def _read_declared(setup: Setup) -> list[ToolSpec]:
    specs = []
    for path in setup.tools:
        if path.suffix.lower() == ".json" and path.is_file():
            with suppress(ConfigError):  # The request has the definitions too.
                specs += read_tool_file(path).tools
    return specs


def _list_sent(
    dialect: Dialect, body: Json, known: Sequence[ToolSpec]
) -> tuple[list[ToolSpec], list[str]]:
    """Return the listed tools, and the namespaces in which the model could search for more."""
    if not dialect.has_native_tools:  # They are described in the prompt, so only names are found.
        prompt = dialect.read_system_prompt(body)
        by_name = {spec.name: spec for spec in known}
        sent = [spec for spec in by_name.values() if f"\n\n{plain_name(spec.name)}: " in prompt]
        search = prompt.partition(f"\n\n{TOOL_SEARCH}: ")[2].partition("\n\n")[0]
        namespaces = {spec.namespace for spec in known}
        return sent, [name for name in _SEARCHABLE.findall(search) if name in namespaces]
    parsed = dialect.read_request(body)
    sent = parsed.tools + parsed.client_tools
    search = "".join(spec.description for spec in sent if spec.name == TOOL_SEARCH)
    return sent, _SEARCHABLE.findall(search)
