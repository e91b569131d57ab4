"""A function's signature and docstring as a schema, and as a validator of arguments."""

import inspect
import json
import os
import re
import typing
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import docstring_parser
from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from toolchat.plugin import DECLARATION, Context, Declaration, Subject, ToolError
from toolchat.specs import CUSTOM_INPUT, Subjects, ToolSpec
from toolchat.text import one_line
from toolchat.toolbox.host.grammar import GrammarCheck

_MOST_PROBLEMS = 6


class Signature:
    def __init__(self, namespace: str, name: str, function: Callable[..., Any]) -> None:
        if not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII):
            raise TypeError("a tool's name must start with a letter, and be ASCII")
        self.function = function
        self.declared: Declaration = getattr(function, DECLARATION)
        self._grammar = GrammarCheck(self.declared.grammar) if self.declared.grammar else None
        self.problem = self._grammar.problem if self._grammar else ""
        self._context_names: list[str] = []
        self._wire_names: dict[str, str] = {}
        self._model = self._build_model(name)
        self.spec = self._describe(f"{namespace}.{name}")
        # A misspelt key inside a nested model is an error too, unless some model asks for extra keys.
        self._allows_extras = any(
            each.get("additionalProperties") and "properties" in each
            for each in self.spec.parameters.get("$defs", {}).values()
        )

    def _build_model(self, name: str) -> type[BaseModel]:
        hints = typing.get_type_hints(self.function, include_extras=True)
        fields: dict[str, Any] = {}
        for parameter in inspect.signature(self.function).parameters.values():
            hint = hints.get(parameter.name, Any)
            if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise TypeError(f"the parameter {parameter} cannot be passed by its name")
            if hint is Context or Context in typing.get_args(hint):
                self._context_names.append(parameter.name)
                continue
            wire_name = self._wire_names[parameter.name] = CUSTOM_INPUT if self.declared.custom else parameter.name
            # Fields are numbered because a parameter may be called `schema`, `json` or `_id`.
            default = ... if parameter.default is parameter.empty else parameter.default
            # A default path is resolved and judged like a given one, so it has to look like one.
            checked = _has_subject(hint) and isinstance(default, str | Path | list | tuple | FieldInfo)
            if checked and not isinstance(default, FieldInfo):
                default = to_jsonable_python(default)
            field = Field(alias=wire_name, validate_default=checked)
            fields[f"field{len(fields)}"] = (Annotated[hint, field], default)
        if self.declared.custom and len(fields) != 1:
            raise TypeError("a custom tool takes exactly one text parameter")
        return create_model(name, __config__=ConfigDict(extra="forbid"), **fields)

    def _describe(self, name: str) -> ToolSpec:
        doc = docstring_parser.parse(inspect.getdoc(self.function) or "")
        schema = self._model.model_json_schema()
        for each in schema["properties"].values():
            if each.get("format") == "path":
                del each["format"]
        for documented in doc.params:
            if documented.arg_name in self._wire_names and documented.description:
                described = schema["properties"].get(self._wire_names[documented.arg_name], {})
                described.setdefault("description", " ".join(documented.description.split()))
        code = inspect.unwrap(self.function).__code__
        declared = self.declared
        return ToolSpec(
            name=name,
            description=(doc.description or "").strip(),
            parameters=schema,
            returns=_returns(doc),
            effect=declared.effect,
            custom=declared.custom,
            grammar=vars(declared.grammar) if declared.grammar else None,
            defer=declared.defer,
            repeatable=declared.repeatable,
            timeout=declared.timeout,
            has_preview=declared.preview is not None,
            file=code.co_filename,
            line=code.co_firstlineno,
        )

    def validate(self, arguments: dict[str, Any], workspace: Path) -> tuple[dict[str, Any], Subjects]:
        """The values for the function, and what they touch."""
        subjects = Subjects()

        def collect(kind: str, value: Any) -> Any:
            if kind == "paths":
                written, value = value, _inside(workspace, value)
                if str(value) != os.path.normpath(workspace / written.expanduser()):
                    subjects.aliases[str(value)] = str(written)
            getattr(subjects, kind).append(str(value))
            return value

        try:
            model = self._model.model_validate_json(
                json.dumps(arguments), context={Subject: collect}, extra=None if self._allows_extras else "forbid"
            )
        except ValidationError as error:
            raise ToolError(self._explain(error)) from None
        values = dict(zip(self._wire_names, (value for _, value in model), strict=True))
        if self._grammar:
            self._grammar.check(arguments.get(CUSTOM_INPUT, ""))
        return values, subjects

    def with_context(self, values: dict[str, Any], context: Context) -> dict[str, Any]:
        return values | dict.fromkeys(self._context_names, context)

    def _explain(self, error: ValidationError) -> str:
        problems = []
        for each in error.errors()[:_MOST_PROBLEMS]:
            unknown = each["type"] in ("extra_forbidden", "unexpected_keyword_argument")
            message = "no such parameter" if unknown else each["msg"].removeprefix("Value error, ")
            problems.append(f"{one_line('.'.join(map(str, each['loc'])), 80)}: {one_line(message, 300)}")
        names = ", ".join(self._wire_names.values()) or "no parameters"
        return f"{'; '.join(problems)}. {self.spec.name} takes: {names}"


def canonical(values: dict[str, Any]) -> str:
    return json.dumps(to_jsonable_python(values, fallback=repr, bytes_mode="base64"), sort_keys=True)


def _returns(doc: docstring_parser.Docstring) -> str:
    """The parser takes whatever precedes a colon for a type, so put it back."""
    parts = [doc.returns.type_name, doc.returns.description] if doc.returns else []
    return " ".join(": ".join(filter(None, parts)).split())


def _has_subject(hint: object) -> bool:
    return isinstance(hint, Subject) or any(map(_has_subject, typing.get_args(hint)))


def _inside(workspace: Path, written: Path) -> Path:
    try:
        real = (workspace / written.expanduser()).resolve()
    except (OSError, RuntimeError) as error:
        raise ValueError(f"{written} cannot be resolved ({error})") from None
    if not real.is_relative_to(workspace):
        raise ValueError(f"{written} is outside the workspace; use a path inside it")
    return real
