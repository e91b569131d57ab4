"""The four things that a host does: load, validate, preview and run."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from toolchat.sdk.api import Preview, ToolError, listeners
from toolchat.sdk.context import Context
from toolchat.sdk.exact_json import read_json
from toolchat.sdk.host.caller import Caller
from toolchat.sdk.host.candidates import Candidate
from toolchat.sdk.host.finding import Marking, ToolFinder
from toolchat.sdk.host.loading import PluginImporter
from toolchat.sdk.host.results import convert_preview, convert_result
from toolchat.sdk.host.runner import FunctionRunner
from toolchat.sdk.host.single_thread import wants_single_thread
from toolchat.sdk.host.tool import Tool
from toolchat.sdk.messages import (
    Invocation,
    Load,
    Reply,
    Request,
    Returned,
    Run,
    ShowPreview,
    Validate,
    Validated,
)
from toolchat.sdk.protocol import Loaded, Skipped


class Service:
    """Holds the tools of the plugins that this host has loaded."""

    def __init__(self, workspace: Path, importer: PluginImporter) -> None:
        self._workspace = workspace
        self._importer = importer
        self._runner = FunctionRunner()
        self._tools: dict[str, Tool] = {}
        self._markings: list[Marking] = []
        listeners.append(lambda target, mark: self._markings.append((target, mark)))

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
        module = self._importer.import_plugin(request)
        finder = ToolFinder(module, self._markings, is_alone=request.is_alone)
        found = finder.find_named(request.functions) if request.functions else finder.find_all()
        tools, unfit = _create_tools(request.namespace, found.candidates)
        finder.unmark_imported()
        self._tools |= {tool.description.name: tool for tool in tools.values()}
        meant = {candidate.name for candidate in found.candidates}
        return Loaded(
            description=inspect.cleandoc(module.__doc__ or ""),
            tools=[tool.description for tool in tools.values()],
            skipped=unfit + found.skipped,
            other_functions=[name for name in finder.list_public_functions() if name not in meant],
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
        values = tool.name_values(*self._bind(tool, invocation, caller))
        return convert_preview(self._runner.run(preview, _keep_accepted(values, preview)))

    def _run(self, invocation: Invocation, caller: Caller) -> Returned:
        tool = self._find_tool(invocation.tool)
        values, context = self._bind(tool, invocation, caller)
        returned = convert_result(tool.run(values, context, self._runner), wait=self._runner.wait)
        return replace(returned, outcome=caller.outcome)

    def _find_tool(self, name: str) -> Tool:
        if name not in self._tools:
            raise ToolError(f"{name} is no longer in its plugin")
        return self._tools[name]

    def _bind(
        self, tool: Tool, invocation: Invocation, caller: Caller
    ) -> tuple[dict[str, Any], Context]:
        """Return the values and their context, if the call still touches what was judged."""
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
        return arguments.values, context


def _create_tools(
    namespace: str, candidates: list[Candidate]
) -> tuple[dict[str, Tool], list[Skipped]]:
    tools: dict[str, Tool] = {}
    skipped = []
    for each in candidates:
        try:
            if each.name in tools:
                raise TypeError("another tool of this plugin has the same name")
            tools[each.name] = Tool(namespace, each.name, each.target, each.declaration)
        except Exception as error:
            reason = str(error) if type(error) is TypeError else f"{type(error).__name__}: {error}"
            skipped.append(Skipped(each.name, reason, *each.find_place()))
    return tools, skipped


def _keep_accepted(values: dict[str, Any], function: Callable[..., Any]) -> dict[str, Any]:
    """Leave out the values for which a function has no parameter."""
    parameters = inspect.signature(function).parameters
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        return values
    return {name: value for name, value in values.items() if name in parameters}
