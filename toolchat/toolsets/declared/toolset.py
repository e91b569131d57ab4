"""Checks the calls of declared tools. It has nothing to run."""

import asyncio
from dataclasses import replace

from toolchat.core.errors import CallError
from toolchat.core.tools import Json, ToolSpec
from toolchat.core.toolset import CallContext, ProgressHandler, ToolResult, ValidatedCall
from toolchat.toolsets.plugins.grammar import check_grammar, find_grammar_problem
from toolchat.toolsets.schemas import UnusableSchemaError, mend_schema

UNCHECKED = "calls are not checked"

_ANY_OBJECT: Json = {"type": "object", "properties": {}, "additionalProperties": True}


def prepare_tool(spec: ToolSpec) -> ToolSpec:
    """Give a tool from `read_declaration` the schemas that the gate needs. This blocks.

    A schema or a grammar that cannot be used lets any call through, and `schema_mends` says so.
    """
    if spec.grammar is not None:
        problem = find_grammar_problem(spec.grammar)
        if problem is not None:
            return replace(spec, grammar=None, schema_mends=[f"{UNCHECKED}, since {problem}"])
    try:
        schema = mend_schema(spec.parameters)
    except UnusableSchemaError as error:
        mends = [f"{UNCHECKED}, since {error}"]
        return replace(
            spec, parameters=_ANY_OBJECT, exact_parameters=_ANY_OBJECT, schema_mends=mends
        )
    assert spec.declaration
    declaration = replace(spec.declaration, mends=schema.mends)
    return replace(
        spec, parameters=schema.sent, exact_parameters=schema.exact, declaration=declaration
    )


class DeclaredToolset:
    """Takes any tool that `prepare_tool` has returned. `Toolset` says what each method does."""

    async def validate(self, spec: ToolSpec, arguments: Json) -> ValidatedCall:
        call = await asyncio.to_thread(_validate, spec, arguments)
        if spec.grammar is not None:
            await check_grammar(spec.grammar, arguments)
        return call

    async def preview(self, call: ValidatedCall, context: CallContext) -> None:
        return None

    async def run(
        self,
        call: ValidatedCall,
        context: CallContext,
        on_progress: ProgressHandler,
    ) -> ToolResult:
        raise CallError(f"{call.spec.name} has no code, so nothing ran", did_not_run=True)


def _validate(spec: ToolSpec, arguments: Json) -> ValidatedCall:
    from toolchat.toolsets.schemas.validation import validate_by_schema  # jsonschema is slow.

    return validate_by_schema(spec, arguments)
