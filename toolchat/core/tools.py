"""Tools and their namespaces, as plain data."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import TYPE_CHECKING, Any, Literal

from toolchat.core.names import dotted_name, flat_name, literal_name, namespace_of, plain_name
from toolchat.sdk.api import Effect, Grammar
from toolchat.sdk.resources import ResourceKind

if TYPE_CHECKING:  # The first paint would wait for the whole protocol.
    from toolchat.sdk.protocol import Skipped

Json = dict[str, Any]
DeclarationForm = Literal["chat", "responses", "messages", "mcp"]


@dataclass(frozen=True)
class Declaration:
    """A tool's definition as the user's file or request has it."""

    form: DeclarationForm
    content: Json
    namespace: str = ""
    """A request to the Responses API may have put the tool in a namespace."""
    namespace_description: str = ""
    mends: list[str] = field(default_factory=list)
    """The schema is changed in these ways where the content cannot be sent as it is."""

    def is_in(self, form: DeclarationForm) -> bool:
        """Say whether the content can be sent as it is, at the top of that API's list of tools."""
        return self.form == form and not self.namespace

    @property
    def fields(self) -> Json:
        """This part of the content holds the name, the description and the schema."""
        fields: Json = self.content[self.content["type"]] if self.form == "chat" else self.content
        return fields


@dataclass(frozen=True, kw_only=True)
class ToolSpec:
    """All that is known of a tool without running it."""

    name: str
    """The name is spelled as people write it, such as `crm.find`."""
    description: str = ""
    parameters: Json
    """The parameters are a JSON schema. A custom tool has one string, `input`."""
    exact_parameters: Json | None = None
    """This means just what the tool's own schema does. `parameters` may have lost constraints."""
    schema_mends: list[str] = field(default_factory=list)
    """Each says one way in which the tool's own schema was changed, so that servers take it."""
    returns: str = ""
    effect: Effect = "irreversible"
    custom: bool = False
    """A custom tool takes free text, not a JSON object."""
    grammar: Grammar | None = None
    defer: bool = False
    repeatable: bool = False
    timeout: float = 120
    has_preview: bool = False
    resource_kinds: list[ResourceKind] = field(default_factory=list)
    """These kinds of typed parameter occur in it, at any depth."""
    listed: Json | None = None
    """This is an MCP tool's definition, as its server listed it."""
    hinted_effect: Effect | None = None
    """An MCP server claims this effect. The repeat rule believes it, and approval never does."""
    is_hinted_idempotent: bool = False
    """An MCP server claims that the same call again has no further effect."""
    effect_source: Literal["declared", "assumed", "adopted"] = "declared"
    """A plugin or the user's `effects` declares an effect. Else it is assumed, or from a hint."""
    server_identity: str = ""
    """This is a digest of the command or address of an MCP tool's server."""
    declaration: Declaration | None = None
    """A declared tool has no code, and keeps its name as `literal_name` spells it."""
    file: str = ""
    line: int = field(default=0, compare=False)
    """A tool that an edit has moved is the same tool."""
    is_strict_refused: bool = field(default=False, compare=False)
    """The copy for a request has this, if the server has refused the tool in strict mode."""

    @property
    def namespace(self) -> str:
        """This names the plugin or MCP server. A declared or built-in tool has none."""
        return "" if self.declaration else namespace_of(self.name)

    @property
    def short_name(self) -> str:
        if self.declaration:
            return str(self.declaration.fields.get("name", self.name))
        return self.name.rpartition(".")[2]

    @property
    def sent_name(self) -> str:
        """The model knows the tool by this name, where it is not sent in a namespace."""
        if self.declaration and self.name == self.short_name:
            return self.name
        return flat_name(self.name)

    @property
    def is_builtin(self) -> bool:
        """toolchat itself supplies the tool, as it does `tool_search` and `result_read`."""
        return not self.namespace and not self.declaration

    def is_declared_as(self, definition: Json | str) -> bool:
        """Say whether what a dialect has written is the declaration itself, with no change."""
        return self.declaration is not None and definition is self.declaration.content

    @property
    def output_schema(self) -> Any:
        """An MCP tool may declare its structured content by this. It is as the server wrote it."""
        return (self.listed or {}).get("outputSchema")

    @property
    def digest(self) -> str:
        """This short text changes whenever an MCP tool's name or listed definition does."""
        definition = json.dumps([self.name, self.listed], sort_keys=True)
        return hashlib.sha256(definition.encode()).hexdigest()[:24]

    @property
    def checked_parameters(self) -> Json:
        """Calls are read and checked by this schema, while the model is sent `parameters`."""
        if self.exact_parameters is None:
            return self.parameters
        return self.exact_parameters

    @property
    def converts_values(self) -> bool:
        """A plugin's own types check a call, and may convert it. An MCP tool gets it as it is."""
        return self.exact_parameters is None

    @property
    def full_description(self) -> str:
        """The model reads the description together with what the tool returns."""
        if not self.returns:
            return self.description
        return f"{self.description}\nReturns: {self.returns}".strip()


@dataclass(frozen=True, kw_only=True)
class Namespace:
    """One plugin, MCP server or file of declared tools, as it is at one moment."""

    name: str
    kind: Literal["shipped", "plugin", "mcp", "declared"]
    source: str
    """The source is a file's path, or `MCP: ` and a server's command or address."""
    state: Literal["loading", "ready", "failed"] = "loading"
    description: str = ""
    instructions: str = ""
    """An MCP server has written these for the model."""
    protocol: str = ""
    """This names an MCP server's transport and protocol version, once it has answered."""
    tools: list[ToolSpec] = field(default_factory=list)
    broken_tools: list[ToolSpec] = field(default_factory=list)
    """These could be described, but are never offered. `error` says why."""
    skipped: list["Skipped"] = field(default_factory=list)
    """These were meant as tools, and could not even be described. `error` names them too."""
    python: str = ""
    """A plugin runs in this interpreter or environment. If it is empty, that is toolchat's own."""
    error: str = ""
    debug: str = ""
    """This holds the traceback of a failed load, and what was printed meanwhile."""

    @property
    def fault(self) -> "LoadFault | None":
        if self.state == "failed":
            return LoadFault.FAILED
        if not self.error:
            return None
        if self.tools or self.broken_tools or self.skipped or self.kind == "mcp":
            return LoadFault.PARTIAL
        return LoadFault.EMPTY

    @property
    def problem(self) -> str | None:
        """This sentence says what went wrong in loading it, if anything did."""
        return f"{self.name} {self.fault.value}: {self.error}" if self.fault else None


class LoadFault(Enum):
    """What went wrong in loading a namespace. Each value reads on from the namespace's name."""

    FAILED = "did not load"
    PARTIAL = "did not load whole"
    EMPTY = "has no tools"


def find_tool(tools: Sequence[ToolSpec], name: str, namespace: str = "") -> ToolSpec | None:
    """Find a tool by any of the three spellings of its name. A declared tool has only its own."""
    for spec in tools:
        if spec.declaration and spec.name == literal_name(name, namespace):
            return spec
    dotted_spellings = (dotted_name(name, namespace), f"{namespace}.{name}")
    for spec in tools:
        if spec.name in dotted_spellings and not spec.declaration:
            return spec
    for spec in tools:
        if spec.sent_name == name or (spec.declaration and plain_name(spec.name) == name):
            return spec
    return None
