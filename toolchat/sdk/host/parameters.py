"""A function's signature as a JSON schema, and as a validator of arguments."""

import inspect
import json
import os
import typing
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from toolchat.sdk.api import CUSTOM_INPUT, ToolError
from toolchat.sdk.context import Context
from toolchat.sdk.resources import ResourceKind, ResourceMarker, Resources
from toolchat.sdk.text import one_line

MAX_PROBLEMS = 6


@dataclass(frozen=True)
class Arguments:
    """The values for a function's parameters, defaults included, and what they touch."""

    values: dict[str, Any]
    resources: Resources

    def to_canonical_json(self) -> str:
        plain = to_jsonable_python(self.values, fallback=repr, bytes_mode="base64")
        return json.dumps(plain, sort_keys=True)


class Parameters:
    """The parameters of one tool."""

    def __init__(self, tool_name: str, function: Callable[..., Any], *, custom: bool) -> None:
        self.context_names: list[str] = []
        """toolchat fills these parameters in."""
        self.wire_names: dict[str, str] = {}
        """The model fills the rest in, and knows them by these names."""
        self._tool_name = tool_name
        self._model = self._build_model(function, custom)
        self.schema = _build_schema(self._model)
        self._allows_extra_keys = _has_open_model(self.schema)

    def validate(self, arguments: dict[str, Any], workspace: Path) -> Arguments:
        """Convert the model's arguments, or raise a ToolError that lets it correct them."""
        collector = _ResourceCollector(workspace)
        try:
            model = self._model.model_validate_json(
                json.dumps(arguments),
                context={ResourceMarker: collector.collect},
                # A misspelt key in a nested model is an error too, unless a model wants extra keys.
                extra=None if self._allows_extra_keys else "forbid",
            )
        except ValidationError as error:
            raise ToolError(self._explain(error)) from None
        values = [value for _field_name, value in model]
        return Arguments(dict(zip(self.wire_names, values, strict=True)), collector.resources)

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

    # A default path is resolved and judged like a given one, so it has to look like one.
    could_be_given = isinstance(default, str | Path | list | tuple | FieldInfo)
    validate_default = could_be_given and _has_resource(hint)
    if validate_default and not isinstance(default, FieldInfo):
        default = to_jsonable_python(default)
    return Annotated[hint, Field(alias=wire_name, validate_default=validate_default)], default


def _has_resource(hint: object) -> bool:
    return isinstance(hint, ResourceMarker) or any(map(_has_resource, typing.get_args(hint)))


def _build_schema(model: type[BaseModel]) -> dict[str, Any]:
    schema = model.model_json_schema()
    for parameter in schema["properties"].values():
        if parameter.get("format") == "path":  # This format is pydantic's own.
            del parameter["format"]
    return schema


def _has_open_model(schema: dict[str, Any]) -> bool:
    """Tell whether any nested model accepts keys beside its own."""
    return any(
        definition.get("additionalProperties") and "properties" in definition
        for definition in schema.get("$defs", {}).values()
    )


class _ResourceCollector:
    """Notes each marked value that pydantic meets while it validates one call."""

    def __init__(self, workspace: Path) -> None:
        self.resources = Resources()
        self._workspace = workspace

    def collect(self, kind: ResourceKind, value: Any) -> Any:
        if kind in ("path", "entry"):
            return self._collect_path(value, follow_last_link=kind == "path")
        if kind == "command":
            self.resources.commands.append(str(value))
        else:
            self.resources.urls.append(str(value))
        return value

    def _collect_path(self, written: Path, *, follow_last_link: bool) -> Path:
        """Return where a path really leads, which must be inside the workspace."""
        try:
            absolute = self._workspace / written.expanduser()
            if follow_last_link or not os.path.islink(absolute):  # noqa: PTH114 (It never raises.)
                real = absolute.resolve()
            else:
                real = absolute.parent.resolve() / absolute.name
        except (OSError, RuntimeError) as error:
            raise ValueError(f"{written} cannot be resolved ({error})") from None
        if not real.is_relative_to(self._workspace):
            raise ValueError(f"{written} is outside the workspace; use a path inside it")

        self.resources.paths.append(str(real))
        if str(real) != os.path.normpath(absolute):
            self.resources.aliases[str(real)] = str(written)
        return real
