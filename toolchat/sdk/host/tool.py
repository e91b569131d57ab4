"""One tool of a plugin, described by its declaration, signature and docstring."""

import re
from functools import partial
from typing import Any

from toolchat.sdk.api import Declaration
from toolchat.sdk.context import Context
from toolchat.sdk.host.adapters import adapt
from toolchat.sdk.host.adapters.adapter import Adapter
from toolchat.sdk.host.docstrings import Docstring, find_docstring, parse_docstring
from toolchat.sdk.host.layers import find_place, find_source, list_declarations
from toolchat.sdk.host.parameters import Parameters, PlainParameters
from toolchat.sdk.host.runner import FunctionRunner
from toolchat.sdk.host.schema import tidy_schema
from toolchat.sdk.host.signature import LEFT_OUT, Signature
from toolchat.sdk.protocol import TOOL_NAME, ToolDescription

_OPTIONAL = re.compile(r"Optional\[|\| *None|None *\||Union\[.*None")


class Tool:
    """A callable or a framework's object as a tool. Creating one raises if that is unfit."""

    parameters: Parameters | PlainParameters

    def __init__(
        self,
        namespace: str,
        name: str,
        target: object,
        declaration: Declaration | None = None,
    ) -> None:
        if not re.fullmatch(TOOL_NAME, name):
            raise TypeError("a tool's name must start with a letter, and be ASCII")
        self.namespace = namespace
        self._adapter: Adapter = adapt(target)
        marks = list_declarations(target) + list_declarations(self._adapter.source)
        self.declaration = declaration or next(iter(marks), self._adapter.declaration)

        grammar = self.declaration.grammar
        if grammar is not None and not isinstance(grammar.definition, str):
            raise TypeError("a grammar must be given as a string")

        full_name = f"{namespace}.{name}"
        docstring = parse_docstring(find_docstring(self._adapter.source))
        self._signature: Signature | None = None
        if self._adapter.is_typed:
            self._signature = Signature(self._adapter.function)
            self.parameters = self._create_parameters(full_name, self._signature, docstring)
        elif self.declaration.custom:
            raise TypeError("a custom tool takes exactly one text parameter")
        else:
            self.parameters = PlainParameters(self._adapter.schema or {})
        self.description = self._describe(full_name, docstring)

    def name_values(self, values: dict[str, Any], context: Context) -> dict[str, Any]:
        """Return all that the function gets, by name, for a preview to choose from."""
        if self._signature is None:
            return values
        named = self._signature.fixed | self._add_context(self._signature, values, context)
        if self._adapter.is_flat:
            (fields,) = values.values()
            named |= fields if isinstance(fields, dict) else vars(fields)
        return {name: value for name, value in named.items() if value is not LEFT_OUT}

    def run(self, values: dict[str, Any], context: Context, runner: FunctionRunner) -> Any:
        function = self._adapter.call or self._adapter.function
        if self._signature is not None:
            complete = self._add_context(self._signature, values, context)
            positional, values = self._signature.arrange(complete)
            function = partial(function, *positional)
        result = self._adapter.complete(partial(runner.run, function, values))
        # A search that has found nothing is no "success".
        return "null" if result is None and _has_optional_result(self._adapter.source) else result

    @staticmethod
    def _add_context(
        signature: Signature, values: dict[str, Any], context: Context
    ) -> dict[str, Any]:
        return values | dict.fromkeys(signature.context_names, context)

    def _create_parameters(
        self, name: str, signature: Signature, docstring: Docstring
    ) -> Parameters:
        custom = self.declaration.custom
        parameters = Parameters(
            name, signature.inputs, custom=custom, is_flat=self._adapter.is_flat
        )
        properties = parameters.schema["properties"]
        theirs = self._adapter.schema
        # A framework's own schema is sent, unless it names other parameters than will be checked.
        if theirs is not None and theirs.get("properties", {}).keys() == properties.keys():
            parameters.schema = tidy_schema(theirs)
            properties = parameters.schema["properties"]
        # The docstring's words go where a `Field` has given none.
        replaceable = {None, *signature.remarks} if theirs is None else {None}
        for parameter, words in docstring.parameters.items():
            schema = properties.get(parameters.wire_names.get(parameter, parameter))
            if schema is not None and schema.get("description") in replaceable:
                schema["description"] = words
        return parameters

    def _describe(self, full_name: str, docstring: Docstring) -> ToolDescription:
        origin = self.declaration.origin
        file, line = find_place(self._adapter.source) or (origin.file, origin.line)
        own_words = self._adapter.description
        return ToolDescription(
            name=full_name,
            description=docstring.description if own_words is None else own_words,
            parameters=self.parameters.schema,
            # A framework often has the whole docstring as its description.
            returns=docstring.returns if own_words is None else "",
            effect=self.declaration.effect,
            custom=self.declaration.custom,
            grammar=self.declaration.grammar,
            defer=self.declaration.defer,
            repeatable=self.declaration.repeatable,
            timeout=self.declaration.timeout,
            has_preview=self.declaration.preview is not None,
            resource_kinds=self.parameters.resource_kinds,
            file=file,
            line=line,
            has_plain_schema=not self._adapter.is_typed,
        )


def _has_optional_result(function: object) -> bool:
    """Tell from the annotation's text, since it may name what only a type checker has."""
    source = find_source(function)
    return source is not None and bool(_OPTIONAL.search(str(source.__annotations__.get("return"))))
