"""A tool's parameters as a JSON schema, and as a validator of arguments."""

import copy
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from inspect import Parameter
from pathlib import Path
from typing import Annotated, Any, get_args

from pydantic import BaseModel, ConfigDict, Field, RootModel, ValidationError
from pydantic.errors import PydanticUserError
from pydantic.fields import FieldInfo
from pydantic.json_schema import PydanticJsonSchemaWarning

from toolchat.sdk.api import CUSTOM_INPUT, ToolError
from toolchat.sdk.exact_json import map_written, to_plain_number, write_json
from toolchat.sdk.host.closing import find_kinds, tighten
from toolchat.sdk.host.collector import ResourceCollector
from toolchat.sdk.host.digits import validate_exactly
from toolchat.sdk.host.schema import Schema, tidy_schema, unwrap_schema
from toolchat.sdk.host.signature import LEFT_OUT, Input
from toolchat.sdk.host.values import Member, PlainWriter, list_members
from toolchat.sdk.json_data import list_keys
from toolchat.sdk.resources import ResourceKind, Resources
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
                if member.value is not LEFT_OUT and writer.keeps(member):
                    plain[member.wire_name] = writer.write_member(member)
            except (ValueError, RecursionError):  # It is an object of the plugin's own.
                plain[member.wire_name] = self._written.get(member.wire_name, repr(member.value))
        return write_json(plain, sort_keys=True)


class Parameters:
    """The values that the model gives to one tool."""

    def __init__(
        self,
        tool_name: str,
        inputs: Sequence[Input],
        *,
        custom: bool = False,
        is_flat: bool = False,
    ) -> None:
        """If `is_flat`, the one input has fields, and the model takes them for the parameters."""
        if custom and (is_flat or len(inputs) != 1):
            raise TypeError("a custom tool takes exactly one text parameter")
        self._tool_name = tool_name
        self._is_flat = is_flat
        try:
            self._model, self.schema = _build_model(tool_name.rpartition(".")[2], inputs, custom)
        except PydanticUserError as error:
            raise TypeError(_explain_unfit(inputs, error)) from error
        self.wire_names = dict(
            zip((each.name for each in inputs), _list_wire_names(self._model), strict=True)
        )
        """The model knows the parameters by these names."""
        if is_flat:
            self.schema = unwrap_schema(self.schema)
        self.resource_kinds = sorted(find_kinds(self._model.__pydantic_core_schema__))

    def validate(self, arguments: dict[str, Any], workspace: Path) -> Arguments:
        """Convert the model's arguments, or raise a ToolError that lets it correct them."""
        collector = ResourceCollector(workspace)
        given = dict.fromkeys(self.wire_names.values(), arguments) if self._is_flat else arguments
        try:
            model = validate_exactly(self._model, given, context=collector.context)
            if self.resource_kinds:
                collector.collect_defaults(model)
        except ValidationError as error:
            raise ToolError(self._explain(error)) from None
        members = list_members(model) or []
        values = {name: each.value for name, each in zip(self.wire_names, members, strict=True)}
        if self._is_flat:
            members = _list_fields(members[0].value)
        return Arguments(values, collector.resources, members, arguments, workspace)

    def _explain(self, error: ValidationError) -> str:
        problems = []
        for problem in error.errors()[:MAX_PROBLEMS]:
            steps = problem["loc"][1:] if self._is_flat else problem["loc"]
            place = ".".join(map(str, steps)) or "arguments"
            if problem["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
                message = "no such parameter"
            else:
                message = problem["msg"].removeprefix("Value error, ")
            problems.append(f"{one_line(place, 80)}: {one_line(message, 300)}")
        names = ", ".join(self.schema["properties"]) or "no parameters"
        return f"{'; '.join(problems)}. {self._tool_name} takes: {names}"


class PlainParameters:
    """Parameters that have a JSON schema and no types. toolchat checks them before it asks us."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.resource_kinds: list[ResourceKind] = []

    def validate(self, arguments: dict[str, Any], workspace: Path) -> Arguments:
        values = map_written(arguments, to_plain_number)
        members = _list_fields(arguments)
        # A rule must see the value that will be used if the model gives none.
        for name, schema in self.schema.get("properties", {}).items():
            if name not in values and isinstance(schema, dict) and "default" in schema:
                members.append(Member(name, name, Any, schema["default"], was_given=False))
        return Arguments(values, Resources(), members, arguments, workspace)


def _list_fields(value: Any) -> list[Member]:
    if isinstance(value, RootModel):
        return _list_fields(value.root)
    members = list_members(value)
    if members is None:
        return [Member(key, key, Any, item, was_given=True) for key, item in value.items()]
    return members


def _build_model(
    title: str, inputs: Sequence[Input], custom: bool
) -> tuple[type[BaseModel], Schema]:
    annotations = {}
    body: dict[str, Any] = {"model_config": ConfigDict(extra="forbid"), "__module__": __name__}
    for index, each in enumerate(inputs):
        # Fields are numbered because a parameter may be called `schema`, `json` or `_id`.
        key = f"field{index}"
        annotations[key] = Annotated[each.hint, Field(alias=CUSTOM_INPUT if custom else each.name)]
        if isinstance(each.default, FieldInfo):  # Older versions of pydantic would change it.
            body[key] = copy.copy(each.default)
        elif each.default is not Parameter.empty:
            body[key] = each.default
    # `create_model` would override a default in `Annotated`, in one way or another by version.
    model: Any = type(title, (BaseModel,), body | {"__annotations__": annotations})
    tighten(model)
    with warnings.catch_warnings():  # A default that has no JSON form is rightly left out.
        warnings.simplefilter("ignore", PydanticJsonSchemaWarning)
        return model, tidy_schema(model.model_json_schema())


def _list_wire_names(model: type[BaseModel]) -> list[str]:
    return [str(field.alias) for field in model.model_fields.values()]


def _explain_unfit(inputs: Sequence[Input], error: PydanticUserError) -> str:
    """Name the first parameter that pydantic refuses by itself."""
    for each in inputs:
        try:
            _build_model("Trial", [each], custom=False)
        except PydanticUserError as own_error:
            cause = own_error.message.partition(". ")[0]
            if own_error.code not in ("schema-for-unknown-type", "invalid-for-json-schema"):
                return f"the parameter {each.name}: {cause}"
            name = (
                each.hint.__name__
                if isinstance(each.hint, type) and not get_args(each.hint)
                else repr(each.hint)
            )
            return (
                f"the parameter {each.name} has the type {one_line(name, 100)}, "
                "which the model cannot write as JSON; "
                f"give it a value with functools.partial ({one_line(cause, 160)})"
            )
    return error.message
