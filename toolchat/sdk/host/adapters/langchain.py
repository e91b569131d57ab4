"""The tools of LangChain."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

from pydantic import BaseModel

from toolchat.sdk.api import ToolError
from toolchat.sdk.frameworks import is_instance
from toolchat.sdk.host.adapters.adapter import (
    Adapter,
    Work,
    create_call_id,
    list_marked_parameters,
    refuse_marked_parameters,
)
from toolchat.sdk.host.closing import find_kinds
from toolchat.sdk.host.hint_parts import has_resource

# A subclass that replaces one of these is run through LangChain, so that its code is not skipped.
_STEPS = ("invoke", "ainvoke", "run", "arun", "_parse_input", "_to_args_and_kwargs")


def adapt_langchain_tool(tool: Any) -> Adapter:
    source = _find_function(tool)
    common: dict[str, Any] = {"source": source, "description": tool.description}
    takes_one_text = tool.args_schema is None and is_instance(tool, "langchain_core", "Tool")
    model = _OneText if takes_one_text else tool.args_schema or tool.get_input_schema()
    is_model = isinstance(model, type) and issubclass(model, BaseModel)

    if not is_model or any(_is_replaced(tool, step) for step in _STEPS):
        marked = _list_marked_fields(model) if isinstance(model, type) else []
        refuse_marked_parameters(marked + list_marked_parameters(source))
        invoke = _prepare_invocation(tool, source)
        schema = _write_schema(model if takes_one_text else tool.tool_call_schema)
        return Adapter(function=invoke, schema=schema, is_typed=False, complete=_unpack, **common)

    unseen = set(list_marked_parameters(source)) - set(_list_marked_fields(model))
    refuse_marked_parameters(sorted(unseen))
    shown = model if takes_one_text else tool.tool_call_schema
    injected = model.model_fields.keys() - shown.model_fields.keys()
    call = _prepare_call(tool, source, model, injected)
    return Adapter(function=call, is_flat=True, complete=partial(_complete, tool), **common)


class _OneText(BaseModel):
    tool_input: str


def _find_function(tool: Any) -> Any:
    """Prefer the plain function to the async one, as `invoke` does."""
    if _is_replaced(tool, "_run"):
        plain = tool._run  # noqa: SLF001 (A subclass is written by defining these.)
        only_raises = plain.__code__.co_names == ("NotImplementedError",)
        return tool._arun if only_raises and _is_replaced(tool, "_arun") else plain  # noqa: SLF001
    function = getattr(tool, "func", None) or getattr(tool, "coroutine", None)
    if function is None:
        raise TypeError("it has no function")
    return function


def _is_replaced(tool: Any, method: str) -> bool:
    owners = [base for base in type(tool).__mro__ if method in vars(base)]
    return bool(owners) and not owners[0].__module__.startswith("langchain_core.")


def _list_marked_fields(model: Any) -> list[str]:
    if not issubclass(model, BaseModel):  # It is from pydantic 1.
        return [name for name, each in model.__fields__.items() if has_resource(each.annotation)]
    hints = {name: each.rebuild_annotation() for name, each in model.model_fields.items()}
    marked = [name for name, hint in hints.items() if has_resource(hint)]
    if not marked and find_kinds(model.__pydantic_core_schema__):
        return ["one of its nested fields"]
    return marked


def _write_schema(schema: Any) -> dict[str, Any]:
    if isinstance(schema, dict):
        return schema
    write = getattr(schema, "model_json_schema", None) or schema.schema
    return dict(write())


def _prepare_call(tool: Any, function: Any, model: Any, injected: set[str]) -> Callable[..., Any]:
    """Return a function whose one parameter is a model of all that the model may give."""
    is_positional = is_instance(tool, "langchain_core", "Tool")
    fillers = _find_fillers(function, model, injected, is_positional=is_positional)

    def call(arguments: Any) -> Any:
        values = dict(iter(arguments))
        filled = {name: fill() for name, fill in fillers.items()}
        if is_positional:
            return function(*values.values(), **filled)
        return function(**values | filled)

    hidden = injected | _list_made_up(function, model)
    if hidden:
        annotations = dict.fromkeys(hidden, ClassVar[Any])
        body = {"__annotations__": annotations, "__module__": model.__module__}
        model = type(model)(model.__name__, (model,), body)
    call.__annotations__["arguments"] = model
    return call


def _list_made_up(function: Any, model: Any) -> set[str]:
    """LangChain makes up fields for `*args` and `**kwargs`, which no call could use."""
    parameters = inspect.signature(function).parameters.values()
    starred = {each.name for each in parameters if str(each).startswith("*")}
    starred |= {f"v__{name}" for name in ("args", "kwargs", "duplicate_kwargs")}
    is_inferred = model.__module__.startswith("langchain_core.")
    return model.model_fields.keys() & starred if is_inferred else set()


def _find_fillers(
    function: Any, model: Any, injected: set[str], *, is_positional: bool
) -> dict[str, Callable[[], Any]]:
    """Say how to make each value that LangChain would inject, or raise TypeError."""
    parameters = dict(inspect.signature(function).parameters)
    if is_positional:
        del parameters[next(iter(parameters))]
    fillers: dict[str, Callable[[], Any]] = {}
    for name in injected:
        field = model.model_fields[name]
        if "InjectedToolCallId" in repr(field.metadata):
            fillers[name] = create_call_id
        elif not field.is_required():
            fillers[name] = partial(field.get_default, call_default_factory=True)

    given = fillers.keys() | model.model_fields.keys() - injected
    for name, parameter in parameters.items():
        if name in given or str(parameter).startswith("*"):
            continue
        if "RunnableConfig" in str(parameter.annotation):
            fillers[name] = _create_config
        elif "InjectedToolCallId" in str(parameter.annotation):
            fillers[name] = create_call_id
        elif name in ("run_manager", "callbacks"):
            fillers[name] = lambda: None
        elif parameter.default is parameter.empty:
            raise TypeError(f"its parameter {name} is injected, which only its agent can do")
    return fillers


def _create_config() -> dict[str, Any]:
    return {"tags": [], "metadata": {}, "callbacks": None, "configurable": {}}


def _prepare_invocation(tool: Any, function: Any) -> Callable[..., Any]:
    invoke = tool.ainvoke if inspect.iscoroutinefunction(function) else tool.invoke

    def call(**arguments: Any) -> Any:
        # Only the answer to a whole call has a status.
        request = {"type": "tool_call", "id": create_call_id(), "name": tool.name}
        return invoke(request | {"args": arguments})

    return call


def _complete(tool: Any, work: Work) -> Any:
    result = _unpack(work, tool.handle_tool_error)
    if tool.response_format != "content_and_artifact":
        return result
    if not isinstance(result, tuple) or len(result) != 2:
        raise TypeError("with content_and_artifact, a tool must return a pair")
    return result[0]


def _unpack(work: Work, handler: Any = None) -> Any:
    """`handler` is the tool's own wording of a ToolException, as text or as a function."""
    try:
        result = work()
    except Exception as error:
        if not is_instance(error, "langchain_core", "ToolException"):
            raise
        if callable(handler):
            raise ToolError(str(handler(error))) from None
        raise ToolError(handler if isinstance(handler, str) else str(error)) from None
    if not is_instance(result, "langchain_core", "ToolMessage"):
        return result
    if result.status == "error":
        raise ToolError(str(result.content))
    return result.content
