"""The checks on a definition that tools of several sources share."""

import re
from collections.abc import Iterator, Sequence

from toolchat.core.tools import Json, ToolSpec
from toolchat.devtools.lint.findings import Fault
from toolchat.dialects.schemas.basics import alternatives
from toolchat.dialects.schemas.strict import strict_problem
from toolchat.engine.selection import MAX_IN_A_REQUEST
from toolchat.util.text import estimate_tokens, one_line, to_json

MAX_TOOL_TOKENS = 2000
MAX_QUOTED_CHARS = 200


def find_description_faults(spec: ToolSpec) -> Iterator[Fault]:
    if keep_letters(spec.description) in ("", keep_letters(name_on_server(spec))):
        yield Fault(
            check="purpose",
            problem="it does not say what it is for",
            fix="describe what it does and when to use it, in more words than its name",
        )

    undescribed = [
        name
        for name, schema in spec.parameters.get("properties", {}).items()
        if not _is_described(schema, spec.parameters) and not _mentions(spec.description, name)
    ]
    if undescribed:
        yield Fault(
            check="parameter",
            problem=f"nothing describes {one_line(', '.join(undescribed), MAX_QUOTED_CHARS)}",
            fix="give each property a description in the schema",
        )


def _is_described(schema: Json, root: Json) -> bool:
    """The words may be on a definition, a member of a union, or a list's items."""
    branches = [schema, *alternatives(schema, root)]
    items = [item for each in branches for item in alternatives(each.get("items", {}), root)]
    return any(each.get("description") or each.get("properties") for each in branches + items)


def _mentions(description: str, name: str) -> bool:
    """Some libraries leave a docstring's section on the arguments in the description."""
    return re.search(rf"(?<!\w){re.escape(name)}(?!\w)", description, re.ASCII) is not None


def find_strict_faults(spec: ToolSpec, fix: str) -> Iterator[Fault]:
    problem = strict_problem(spec.parameters)
    if problem is not None:
        yield Fault(check="strict", problem=f"strict mode refuses it: {problem}", fix=fix)


def find_size_faults(spec: ToolSpec) -> Iterator[Fault]:
    tokens = estimate_tokens(spec.description + to_json(spec.parameters))
    if tokens > MAX_TOOL_TOKENS:
        yield Fault(
            check="size",
            problem=f"it adds about {tokens:,} tokens to each request that has it",
            fix=f"keep it under {MAX_TOOL_TOKENS:,}: split it, or move details into a resource",
        )


def find_too_many(tools: Sequence[ToolSpec], fix: str) -> Iterator[Fault]:
    if len(tools) > MAX_IN_A_REQUEST:
        problem = f"it has over {MAX_IN_A_REQUEST} tools, more than some providers take"
        yield Fault(check="too-many", problem=problem, fix=fix)


def name_on_server(spec: ToolSpec) -> str:
    return str((spec.listed or {}).get("name", spec.short_name))


def keep_letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.lower()))
