"""The parts of a tool's definition that every API writes alike."""

from toolchat.config.schema import Profile
from toolchat.core.tools import Json, ToolSpec
from toolchat.dialects.schemas.aliases import apply_aliases, find_aliases
from toolchat.dialects.schemas.strict import find_strict_form

STRICT_REFUSED = "the server refused it in that mode"


def is_sent_as_custom(spec: ToolSpec, profile: Profile) -> bool:
    """Where the server has no custom tools, one is sent as a function."""
    return spec.custom and profile.custom_tools


def tool_type(spec: ToolSpec, profile: Profile) -> str:
    return "custom" if is_sent_as_custom(spec, profile) else "function"


def describe_function(spec: ToolSpec) -> str:
    """A function cannot have a grammar, so the description tells of it."""
    if spec.grammar is None:
        return spec.full_description
    return (
        f"{spec.full_description}\n"
        f"The input must match this {spec.grammar.syntax} grammar:\n"
        f"{spec.grammar.definition}"
    )


def fit_parameters(spec: ToolSpec, profile: Profile) -> Json:
    """Return a tool's schema without what the profile's provider is known to refuse."""
    schema = spec.parameters
    has_odd_names = bool(find_aliases(schema))
    if not has_odd_names and "$defs" not in schema:
        return schema

    # Few tools have either, so most sessions need not load the table of providers.
    from toolchat.dialects.schemas.unreferencing import remove_references
    from toolchat.dialects.writing.providers import find_provider

    provider = find_provider(profile.base_url, profile.model)
    if has_odd_names and provider.property_name:
        schema = apply_aliases(schema)
    if "$defs" in schema and not provider.takes_references:
        schema = remove_references(schema)
    return schema


def function_fields(spec: ToolSpec, profile: Profile) -> Json:
    """Write the description and the parameters, and `strict` if it is wanted and possible."""
    parameters = fit_parameters(spec, profile)
    fields: Json = {"description": describe_function(spec), "parameters": parameters}
    if profile.strict and not spec.is_strict_refused:
        strict = find_strict_form(parameters).schema
        if strict is not None:
            fields |= {"parameters": strict, "strict": True}
    return fields
