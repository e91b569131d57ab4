"""The four things that a host does: load, validate, preview and run."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from toolchat.sdk.api import Preview, ToolError
from toolchat.sdk.context import Context
from toolchat.sdk.exact_json import read_json
from toolchat.sdk.host.caller import Caller
from toolchat.sdk.host.finding import find_tool_functions
from toolchat.sdk.host.loading import PluginImporter
from toolchat.sdk.host.results import convert_preview, convert_result
from toolchat.sdk.host.runner import FunctionRunner
from toolchat.sdk.host.single_thread import wants_single_thread
from toolchat.sdk.host.tool import Tool
from toolchat.sdk.protocol import (
    Invocation,
    Load,
    Loaded,
    Reply,
    Request,
    Returned,
    Run,
    ShowPreview,
    Validate,
    Validated,
)


class Service:
    """Holds the tools of the plugins that this host has loaded."""

    def __init__(self, workspace: Path, importer: PluginImporter) -> None:
        self._workspace = workspace
        self._importer = importer
        self._runner = FunctionRunner()
        self._tools: dict[str, Tool] = {}

    def handle(self, request: Request, caller: Caller) -> Reply:
        """Answer one request, or raise whatever went wrong. Several threads may call this."""
        match request:
            case Load():
                return self._load(request)
            case Validate():
                return self._validate(request)
            case ShowPreview():
                return self._preview(request.invocation, caller)
            case Run():
                return self._run(request.invocation, caller)

    def call_when_free(self, callback: Callable[[], None]) -> None:
        """Call back as soon as any kind of tool could run."""
        self._runner.call_when_free(callback)

    def _load(self, request: Load) -> Loaded:
        path = Path(request.path)
        module = self._importer.import_plugin(request)
        descriptions = []
        for name, function in find_tool_functions(module, path.stem).items():
            tool = _create_tool(path.stem, name, function)
            self._tools[tool.description.name] = tool
            descriptions.append(tool.description)
        return Loaded(
            inspect.cleandoc(module.__doc__ or ""),
            descriptions,
            single_thread=wants_single_thread(module),
        )

    def _validate(self, request: Validate) -> Validated:
        tool = self._find_tool(request.tool)
        arguments = tool.parameters.validate(read_json(request.arguments), self._workspace)
        chosen = None
        if arguments.resources.is_empty:  # No rule looks at it otherwise, and it can be large.
            chosen = arguments.to_canonical_json(with_defaults=False)
        return Validated(arguments.to_canonical_json(), arguments.resources, chosen)

    def _preview(self, invocation: Invocation, caller: Caller) -> Preview:
        tool = self._find_tool(invocation.tool)
        preview = tool.declaration.preview
        assert preview is not None
        values = self._bind(tool, invocation, caller)
        return convert_preview(self._runner.run(preview, _keep_accepted(values, preview)))

    def _run(self, invocation: Invocation, caller: Caller) -> Returned:
        tool = self._find_tool(invocation.tool)
        values = self._bind(tool, invocation, caller)
        returned = convert_result(self._runner.run(tool.function, values), wait=self._runner.wait)
        return replace(returned, outcome=caller.outcome)

    def _find_tool(self, name: str) -> Tool:
        if name not in self._tools:
            raise ToolError(f"{name} is no longer in its plugin")
        return self._tools[name]

    def _bind(self, tool: Tool, invocation: Invocation, caller: Caller) -> dict[str, Any]:
        """Return the value of each parameter, if the call still touches what was judged."""
        arguments = tool.parameters.validate(read_json(invocation.arguments), self._workspace)
        if arguments.resources != invocation.resources:
            raise ToolError(
                "a path leads elsewhere than when the call was approved, so nothing was done"
            )

        context = Context(
            workspace=self._workspace,
            settings=invocation.settings,
            result_chars=invocation.result_chars,
            sandbox=invocation.sandbox,
            withheld_variables=invocation.withheld_variables,
            _denied=invocation.denied_paths,
            _find_secret=partial(caller.find_secret, tool.namespace),
            _check_url=caller.check_url,
            _report_progress=caller.report_progress,
            _report_outcome=caller.report_outcome,
        )
        return arguments.values | dict.fromkeys(tool.parameters.context_names, context)


def _create_tool(namespace: str, name: str, function: Callable[..., Any]) -> Tool:
    try:
        return Tool(namespace, name, function)
    except Exception as error:
        # No frame of the traceback is in the plugin, but a SyntaxError can carry a place.
        code = inspect.unwrap(function).__code__
        place = (code.co_filename, code.co_firstlineno, 0, "")
        raise SyntaxError(f"{name}: {error}", place) from error


def _keep_accepted(values: dict[str, Any], function: Callable[..., Any]) -> dict[str, Any]:
    """Leave out the values for which a function has no parameter."""
    parameters = inspect.signature(function).parameters
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        return values
    return {name: value for name, value in values.items() if name in parameters}
