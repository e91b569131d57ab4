"""Reads a tool's definition, in the form of any API or of MCP."""

from typing import Any

from toolchat.core.errors import ToolchatError
from toolchat.core.names import literal_name
from toolchat.core.tools import Declaration, DeclarationForm, Json, ToolSpec
from toolchat.sdk.api import CUSTOM_INPUT, Grammar
from toolchat.util.text import one_line, to_json

_MAX_QUOTED_CHARS = 60
_SCHEMA_KEYS = {
    "chat": "parameters",
    "responses": "parameters",
    "messages": "input_schema",
    "mcp": "inputSchema",
}
# Anthropic defines these tools, under a type that ends in a date, but the client runs them.
_CLIENT_TYPES = ("bash_", "computer_", "memory_", "text_editor_")


class DeclarationError(ToolchatError):
    """An entry is no definition of a tool. The sentence reads on from the entry's place."""


def is_provider_tool(entry: Any) -> bool:
    """Say whether an entry of `tools` is of a kind that its API defines, such as a web search."""
    kind = entry.get("type") if isinstance(entry, dict) else None
    if not isinstance(kind, str) or kind in ("function", "custom"):
        return False
    has_schema = any(key in entry for key in ("input_schema", "inputSchema", "function"))
    return not has_schema and not (kind.startswith(_CLIENT_TYPES) and "name" in entry)


def is_defined_by_provider(spec: ToolSpec) -> bool:
    """Anthropic's `bash`, for one, is given by its type alone."""
    assert spec.declaration
    return spec.declaration.content.get("type", "function") not in ("function", "custom")


def read_declaration(entry: Any, namespace: str = "", namespace_description: str = "") -> ToolSpec:
    """Read one entry of `tools`, or raise DeclarationError. Its schema is taken as it is.

    `namespace` is the Responses API's namespace that holds the entry, if one does.
    """
    if not isinstance(entry, dict):
        raise DeclarationError(f"it must be an object, not {_quote(entry)}")
    if is_provider_tool(entry):
        raise DeclarationError(f"its type is {_quote(entry['type'])}, not function or custom")
    if _is_bare_function(entry):
        entry = {"type": "function", "function": entry}

    declaration = Declaration(_find_form(entry), entry, namespace, namespace_description)
    fields = declaration.fields
    if not isinstance(fields, dict):
        raise DeclarationError(f"`{entry['type']}` must be an object, not {_quote(fields)}")
    name = _take(fields, "name", str, "a string")
    if not name:
        raise DeclarationError("it has no `name`")

    is_custom = entry.get("type") == "custom" and declaration.form in ("chat", "responses")
    parameters = _describe_input() if is_custom else _read_parameters(declaration)
    return ToolSpec(
        name=literal_name(name, namespace),
        description=_take(fields, "description", str, "a string") or "",
        parameters=parameters,
        exact_parameters=parameters,
        custom=is_custom,
        grammar=_read_grammar(fields) if is_custom else None,
        effect_source="assumed",
        declaration=declaration,
    )


def _is_bare_function(entry: Json) -> bool:
    """Chat Completions once took these under `functions`, and many programs still keep them so."""
    return not entry.keys() & {"type", "function", "input_schema", "inputSchema"}


def _find_form(entry: Json) -> DeclarationForm:
    kind = entry.get("type")
    if "inputSchema" in entry:
        return "mcp"
    if "input_schema" in entry:
        return "messages"
    if kind in ("function", "custom"):
        return "chat" if kind in entry else "responses"
    if isinstance(kind, str) and kind.startswith(_CLIENT_TYPES):
        return "messages"
    raise DeclarationError(f'`type` must be "function" or "custom", not {_quote(kind)}')


def find_schema(declaration: Declaration) -> Json | None:
    """Return the schema of a function's parameters as it was written, if it has one."""
    key = _SCHEMA_KEYS[declaration.form]
    schema: Json | None = _take(declaration.fields, key, dict, "a JSON Schema object")
    return schema


def _read_parameters(declaration: Declaration) -> Json:
    schema = find_schema(declaration)
    return {"type": "object", "properties": {}} if schema is None else schema


def _describe_input() -> Json:
    properties = {CUSTOM_INPUT: {"type": "string"}}
    return {"type": "object", "properties": properties, "required": [CUSTOM_INPUT]}


def _read_grammar(fields: Json) -> Grammar | None:
    input_format = _take(fields, "format", dict, "an object") or {}
    match input_format.get("grammar", input_format):  # Only Chat Completions nests it.
        case {"syntax": "lark" | "regex" as syntax, "definition": str(definition)}:
            return Grammar(syntax, definition)
    return None


def _take(fields: Json, key: str, kind: type, wanted: str) -> Any:
    value = fields.get(key)
    if value is not None and not isinstance(value, kind):
        raise DeclarationError(f"`{key}` must be {wanted}, not {_quote(value)}")
    return value


def _quote(value: Any) -> str:
    return one_line(to_json(value), _MAX_QUOTED_CHARS)
