"""A function's signature as a JSON schema, and as a validator of arguments."""

import inspect
import typing
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from toolchat.sdk.api import CUSTOM_INPUT, ToolError
from toolchat.sdk.context import Context
from toolchat.sdk.exact_json import write_json
from toolchat.sdk.host.closing import forbid_unknown_keys
from toolchat.sdk.host.collector import ResourceCollector, find_kinds
from toolchat.sdk.host.digits import validate_exactly
from toolchat.sdk.host.schema import write_schema
from toolchat.sdk.host.values import Member, PlainWriter, list_members
from toolchat.sdk.json_data import list_keys
from toolchat.sdk.resources import Resources
from toolchat.sdk.text import one_line

MAX_PROBLEMS = 6


@dataclass(frozen=True)
class Arguments:
    """The values for a function's parameters, defaults included, and what they touch."""

    values: dict[str, Any]
    resources: Resources
    _members: list[Member]
    _written: dict[str, Any]
    _workspace: Path

    def to_canonical_json(self, *, with_defaults: bool = True) -> str:
        """Write the values that will run, under the names that the model knows."""
        paths = map(Path, self.resources.paths)
        names = {path: path.relative_to(self._workspace).as_posix() for path in paths}
        writer = PlainWriter(names, set(list_keys(self._written)), with_defaults=with_defaults)
        plain = {}
        for member in self._members:
            try:
                if writer.keeps(member):
                    plain[member.wire_name] = writer.write_member(member)
            except (ValueError, RecursionError):  # It is an object of the plugin's own.
                plain[member.wire_name] = self._written.get(member.wire_name, repr(member.value))
        return write_json(plain, sort_keys=True)


class Parameters:
    """The parameters of one tool."""

    def __init__(self, tool_name: str, function: Callable[..., Any], *, custom: bool) -> None:
        self.context_names: list[str] = []
        """toolchat fills these parameters in."""
        self.wire_names: dict[str, str] = {}
        """The model fills the rest in, and knows them by these names."""
        self._tool_name = tool_name
        self._model = self._build_model(function, custom)
        self.schema = write_schema(self._model)
        self.resource_kinds = sorted(find_kinds(self._model.__pydantic_core_schema__))
        forbid_unknown_keys(self._model)

    def validate(self, arguments: dict[str, Any], workspace: Path) -> Arguments:
        """Convert the model's arguments, or raise a ToolError that lets it correct them."""
        collector = ResourceCollector(workspace)
        try:
            model = validate_exactly(self._model, arguments, context=collector.context)
            if self.resource_kinds:
                collector.collect_defaults(model)
        except ValidationError as error:
            raise ToolError(self._explain(error)) from None
        members = list_members(model) or []
        values = {name: each.value for name, each in zip(self.wire_names, members, strict=True)}
        return Arguments(values, collector.resources, members, arguments, workspace)

    def _build_model(self, function: Callable[..., Any], custom: bool) -> type[BaseModel]:
        hints = typing.get_type_hints(function, include_extras=True)
        fields: dict[str, Any] = {}
        for parameter in inspect.signature(function).parameters.values():
            if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise TypeError(f"the parameter {parameter} cannot be passed by its name")
            hint = hints.get(parameter.name, Any)
            if hint is Context or Context in typing.get_args(hint):
                self.context_names.append(parameter.name)
                continue
            wire_name = CUSTOM_INPUT if custom else parameter.name
            self.wire_names[parameter.name] = wire_name
            # Fields are numbered because a parameter may be called `schema`, `json` or `_id`.
            fields[f"field{len(fields)}"] = _define_field(parameter, hint, wire_name)

        if custom and len(fields) != 1:
            raise TypeError("a custom tool takes exactly one text parameter")
        title = self._tool_name.rpartition(".")[2]
        return create_model(title, __config__=ConfigDict(extra="forbid"), **fields)

    def _explain(self, error: ValidationError) -> str:
        problems = []
        for problem in error.errors()[:MAX_PROBLEMS]:
            place = ".".join(map(str, problem["loc"]))
            if problem["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
                message = "no such parameter"
            else:
                message = problem["msg"].removeprefix("Value error, ")
            problems.append(f"{one_line(place, 80)}: {one_line(message, 300)}")
        names = ", ".join(self.wire_names.values()) or "no parameters"
        return f"{'; '.join(problems)}. {self._tool_name} takes: {names}"


def _define_field(parameter: inspect.Parameter, hint: Any, wire_name: str) -> tuple[Any, Any]:
    """Return the annotation and the default, which is how `create_model` takes a field."""
    default = parameter.default
    if default is parameter.empty:
        default = ...
    return Annotated[hint, Field(alias=wire_name)], default
