"""The rules on the tools of a request to Messages, and on the choice among them."""

from collections import Counter

from toolchat.core.tools import Json
from toolchat.dialects.lenient import as_object, as_text
from toolchat.dialects.messages.strict import LIMITS, OPTIONAL, TOOLS, UNIONS
from toolchat.dialects.paths import JsonPath
from toolchat.dialects.request_rules import tools
from toolchat.dialects.request_rules.review import Review
from toolchat.dialects.request_rules.schemas import check_schema
from toolchat.dialects.request_rules.strict import check_anthropic_strict
from toolchat.dialects.schemas.walk import walk
from toolchat.dialects.writing.providers import LONG_NAME


def check_tools(review: Review) -> set[str]:
    """Return the names of the tools."""
    names = tools.ToolNames(review, LONG_NAME)
    entries = list(review.list_objects(("tools",), review.body.get("tools"), "a tool"))
    strict_schemas = []
    for path, tool in entries:
        kind = tool.get("type")
        if kind not in (None, "custom", "function"):  # Anthropic defines it.
            if "name" in tool:
                names.add(path, tool)
            else:  # A set of tools has no name, but a choice may fall on it.
                names.names.add("")
        elif kind == "function" or "input_schema" not in tool:
            tools.refuse_tool_form(review, path)
        else:
            names.add(path, tool)
            schema = tool["input_schema"]
            name = as_text(tool.get("name"))
            if check_schema(review, (*path, "input_schema"), schema, name) and tool.get("strict"):
                check_anthropic_strict(review, (*path, "input_schema"), schema, name)
                strict_schemas.append(schema)
    if review.provider.has_strict_quotas:
        _check_quotas(review, strict_schemas)
    _check_deferral(review, entries)
    return names.names


def _check_quotas(review: Review, strict_schemas: list[Json]) -> None:
    used = Counter({TOOLS: len(strict_schemas)})
    for root in strict_schemas:
        for _, schema, _ in walk((), root):
            properties = schema.get("properties", {})
            used[OPTIONAL] += len(properties.keys() - schema.get("required", ()))
            for child in map(as_object, properties.values()):
                used[UNIONS] += "anyOf" in child or isinstance(child.get("type"), list)
    for noun, limit in LIMITS.items():
        if used[noun] > limit:
            review.add(
                "strict-schema",
                ("tools",),
                f"Strict mode gets {used[noun]:,} {noun}, but Anthropic takes {limit}.",
                "Make fewer tools strict.",
                cause="quota",
            )


def _check_deferral(review: Review, entries: list[tuple[JsonPath, Json]]) -> None:
    deferred = [(path, tool) for path, tool in entries if tool.get("defer_loading")]
    if deferred and len(deferred) == len(entries):
        fix = "Add a search tool, which is not deferred itself."
        review.add("deferred-tool", ("tools",), "Every tool is deferred.", fix)
    for path, tool in deferred:
        if tool.get("cache_control"):
            review.add(
                "deferred-tool",
                (*path, "cache_control"),
                "A deferred tool has a cache mark.",
                "Put the mark on the last tool that is not deferred.",
                cause="mark",
            )


def check_choice(review: Review, names: set[str]) -> None:
    match review.body.get("tool_choice"):
        case None | {"type": "auto" | "none"}:
            pass
        case {"type": "any" | "tool"} if not names:
            tools.refuse_without_tools(review, "tool_choice")
        case {"type": "any"}:
            tools.check_forcing(review)
        case {"type": "tool"} as choice:
            tools.check_chosen(review, ("tool_choice",), choice, names)
            tools.check_forcing(review)
        case _:
            tools.refuse_choice_form(review)
