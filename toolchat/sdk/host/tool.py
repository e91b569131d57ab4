"""One function of a plugin, described by its declaration, signature and docstring."""

import inspect
import re
from collections.abc import Callable
from typing import Any

import docstring_parser

from toolchat.sdk.api import DECLARATION_ATTRIBUTE, Declaration
from toolchat.sdk.host.parameters import Parameters
from toolchat.sdk.protocol import TOOL_NAME, ToolDescription


class Tool:
    """A function as a tool. Creating one raises an exception if the function is unfit."""

    def __init__(self, namespace: str, name: str, function: Callable[..., Any]) -> None:
        if not re.fullmatch(TOOL_NAME, name):
            raise TypeError("a tool's name must start with a letter, and be ASCII")
        self.namespace = namespace
        self.function = function
        self.declaration: Declaration = getattr(function, DECLARATION_ATTRIBUTE)

        grammar = self.declaration.grammar
        if grammar is not None and not isinstance(grammar.definition, str):
            raise TypeError("a grammar must be given as a string")

        full_name = f"{namespace}.{name}"
        self.parameters = Parameters(full_name, function, custom=self.declaration.custom)
        self.description = self._describe(full_name)

    def _describe(self, full_name: str) -> ToolDescription:
        docstring = docstring_parser.parse(inspect.getdoc(self.function) or "")
        code = inspect.unwrap(self.function).__code__
        return ToolDescription(
            name=full_name,
            description=(docstring.description or "").strip(),
            parameters=self._describe_parameters(docstring),
            returns=_describe_result(docstring),
            effect=self.declaration.effect,
            custom=self.declaration.custom,
            grammar=self.declaration.grammar,
            defer=self.declaration.defer,
            repeatable=self.declaration.repeatable,
            timeout=self.declaration.timeout,
            has_preview=self.declaration.preview is not None,
            resource_kinds=self.parameters.resource_kinds,
            file=code.co_filename,
            line=code.co_firstlineno,
        )

    def _describe_parameters(self, docstring: docstring_parser.Docstring) -> dict[str, Any]:
        """Add the docstring's words to the schema, where a `Field` has given none."""
        schema = self.parameters.schema
        for documented in docstring.params:
            wire_name = self.parameters.wire_names.get(documented.arg_name)
            if wire_name in schema["properties"] and documented.description:
                words = " ".join(documented.description.split())
                schema["properties"][wire_name].setdefault("description", words)
        return schema


def _describe_result(docstring: docstring_parser.Docstring) -> str:
    if docstring.returns is None:
        return ""
    # The parser takes whatever precedes a colon for a type, so put it back.
    parts = filter(None, [docstring.returns.type_name, docstring.returns.description])
    return " ".join(": ".join(parts).split())
