"""Finds the tools that have been edited since a request of toolchat's own offered them."""

from collections.abc import Sequence

from toolchat.config.schema import Profile
from toolchat.core.tools import Json, ToolSpec
from toolchat.devtools.experiments.source import Source
from toolchat.engine.refused_tools import loosen_tool

# The other fields of a definition depend on the server and the turn, and not on the tool.
_OWN_FIELDS = ("description", "parameters", "input_schema", "format")


def find_edited(source: Source, loaded: Sequence[ToolSpec]) -> dict[str, Json]:
    """By its name, give the fields of each tool's definition that differ now. This blocks."""
    if source.is_from_program or not source.dialect.has_native_tools:
        return {}
    edited = _compare(source, [spec for spec in loaded if spec.name in source.tools])
    # A tool that the server had refused was sent in a looser form, which is no edit.
    loosened = [loosen_tool(spec) for spec in loaded if spec.name in edited]
    return {name: edited[name] for name in _compare(source, loosened)}


def _compare(source: Source, specs: Sequence[ToolSpec]) -> dict[str, Json]:
    dialect = source.dialect
    entries = [_define_as_then(spec, source) for spec in specs]
    current = dialect.read_request(source.body | {dialect.tools_field: entries}).tools
    fields_by_name = {spec.name: spec.declaration.fields for spec in current if spec.declaration}

    edited = {}
    for spec in specs:
        then = source.tools[spec.name].fields
        now = fields_by_name.get(spec.sent_name, {})
        changed = {key: now[key] for key in _OWN_FIELDS if key in now and now[key] != then.get(key)}
        if changed and then.get("strict") and not now.get("strict"):
            changed["strict"] = False
        if changed:
            edited[spec.name] = changed
    return edited


def _define_as_then(spec: ToolSpec, source: Source) -> Json | str:
    then = source.tools[spec.name]
    profile = Profile(
        api=source.dialect.name,
        strict=then.fields.get("strict") is True,
        custom_tools=then.spec.custom,
        namespaces=False,
    )
    return source.dialect.define_tool(spec, profile).content
