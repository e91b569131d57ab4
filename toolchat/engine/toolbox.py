"""A workspace's tools, as front ends see them. No call can be run from here."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Literal

from toolchat.config.schema import Profile
from toolchat.core.broadcast import Subscriber
from toolchat.core.controls import ToolControls
from toolchat.core.debugger import Debugger
from toolchat.core.errors import CallError
from toolchat.core.events import CallStarted, Event
from toolchat.core.findings import Findings
from toolchat.core.history import History
from toolchat.core.status import ToolsChanged
from toolchat.core.tools import Json, Namespace, ToolSpec, find_tool
from toolchat.core.toolset import ValidatedCall
from toolchat.core.traffic import TrafficLine
from toolchat.dialects import dialect_for
from toolchat.dialects.base import ToolDefinition
from toolchat.dialects.writing.request import Request
from toolchat.engine.loading import ToolLoader
from toolchat.engine.refused_tools import adapt_tool
from toolchat.engine.selection import (
    MAX_UP_FRONT,
    Additions,
    ToolSelection,
    ToolSelector,
    choose_deferred,
)
from toolchat.engine.tool_scope import ToolScope
from toolchat.gate.switches import Switches
from toolchat.gate.validate import validate_call
from toolchat.toolsets.catalog import Catalog
from toolchat.toolsets.console import Console
from toolchat.toolsets.declared.toolset import DeclaredToolset
from toolchat.util.text import estimate_tokens

__all__ = ["MAX_UP_FRONT", "ToolListing", "ToolState", "Toolbox"]

ToolState = Literal["on", "deferred", "off", "refused"]


@dataclass(frozen=True)
class ToolListing:
    """A tool's state for one profile, and exactly what its model is sent for the tool."""

    spec: ToolSpec
    state: ToolState
    profile: Profile
    define_listed: Callable[[], dict[str, ToolDefinition]] = field(compare=False, repr=False)
    """This defines the tools of a first request together, since they may share limits."""
    adapted: ToolSpec
    """This is `spec` as it is sent, after whatever the server has refused of it."""
    refusal: str | None
    """If the tool is left out because the server refused it, these are the server's words."""

    @property
    def definition(self) -> ToolDefinition:
        listed = self.define_listed()
        if self.spec.name in listed:
            return listed[self.spec.name]
        return dialect_for(self.profile).define_tool(self.adapted, self.profile)

    @property
    def remarks(self) -> list[str]:
        """Each sentence says how what is sent differs from the tool's own definition."""
        definition = self.definition
        declaration = self.spec.declaration
        is_as_written = self.spec.is_declared_as(definition.content)
        remarks = [f"Schema mended: {mend}" for mend in self.spec.schema_mends]
        if declaration is not None and not is_as_written:
            remarks.append(f"Converted from the {declaration.form} form that its file has.")
            remarks += [f"Schema mended: {mend}" for mend in declaration.mends]
        if not is_as_written and definition.lax_reason is not None:
            remarks.append(f"Sent without strict: {definition.lax_reason}.")
        return remarks

    @property
    def estimated_tokens(self) -> int:
        return estimate_tokens(self.definition.render())


class Toolbox:
    """Every change to what it reports is announced by a ToolsChanged event."""

    def __init__(
        self,
        catalog: Catalog,
        loader: ToolLoader,
        switches: Switches,
        console: Console,
        publish: Subscriber,
        scope: ToolScope | None = None,
    ) -> None:
        self._catalog = catalog
        self._loader = loader
        self._switches = switches
        self._console = console
        self._publish = publish
        self._scope = scope or ToolScope()

    def with_scope(self, scope: ToolScope) -> "Toolbox":
        """Return a view of the same tools, which offers a model only what the scope chooses."""
        return Toolbox(
            self._catalog, self._loader, self._switches, self._console, self._publish, scope
        )

    @property
    def namespaces(self) -> list[Namespace]:
        """The namespaces are in the order in which they were found."""
        return self._catalog.namespaces

    @property
    def namespace_descriptions(self) -> dict[str, str]:
        return {namespace.name: namespace.description for namespace in self.namespaces}

    @property
    def specs(self) -> list[ToolSpec]:
        """These are all the tools that have loaded, whether they are switched on or not."""
        return self._catalog.tools

    @property
    def project_problems(self) -> list[str]:
        """Each sentence tells of a path in the project's config that loading went on without."""
        return self._loader.project_problems

    @property
    def found_servers(self) -> Collection[str]:
        """These namespaces come from the MCP files that the workspace keeps for other programs."""
        return self._loader.found_servers

    def list_traffic(self, namespace: str) -> list[TrafficLine]:
        """List an MCP server's recent lines, in and between calls. A plugin has none."""
        server = self._catalog.servers.get(namespace)
        return [] if server is None else server.traffic

    def is_enabled(self, name: str) -> bool:
        """Tell whether a tool or a namespace is switched on."""
        return any(map(self._switches.is_enabled, self._list_switches(name)))

    def set_enabled(self, name: str, enabled: bool) -> None:
        """Switch a tool or a namespace on or off, until toolchat ends."""
        specs = self.specs
        for each in self._list_switches(name):
            self._switches.set_enabled(each, enabled, specs)
        self._publish(ToolsChanged())

    def _list_switches(self, name: str) -> list[str]:
        """A file of declared tools is no part of their names, so it stands for each of them."""
        if name.lower().endswith(".json"):
            for namespace in self.namespaces:
                if namespace.name == name and namespace.kind == "declared" and namespace.tools:
                    return [spec.name for spec in namespace.tools]
        return [name]

    def set_debugger(self, debugger: Debugger) -> None:
        """Have a plugin's `breakpoint()` open pdb. Without this, the plugin goes on."""
        self._console.debugger = debugger

    def enabled_for(self, profile: Profile) -> list[ToolSpec]:
        """List the tools that a profile's model gets. A small one gets few of the shipped ones."""
        enabled = [spec for spec in self.specs if self.is_enabled(spec.name)]
        if profile.shipped_tools:
            shipped = self._shipped_namespaces
            enabled = [
                spec
                for spec in enabled
                if spec.namespace not in shipped or spec.name in profile.shipped_tools
            ]
        return self._scope.choose(enabled)

    def list_for(self, profile: Profile, findings: Findings | None = None) -> list[ToolListing]:
        """List the tools. With a conversation's findings, they show what its server refused."""
        findings = findings or Findings()
        adapted = {spec.name: adapt_tool(spec, findings) for spec in self.specs}
        refusals = {
            name: findings.tool_refusals[name]
            for name, spec in adapted.items()
            if spec in findings.refused_tools
        }

        enabled = self.enabled_for(profile)
        states: dict[str, ToolState] = {spec.name: "on" for spec in enabled}
        for name in choose_deferred(enabled, self._choose_additions(profile)):
            states[name] = "deferred"
        for name in states.keys() & refusals.keys():
            states[name] = "refused"

        accepted = [adapted[spec.name] for spec in enabled if spec.name not in refusals]
        selector = self.new_selector(profile, History())
        selection = selector.select(accepted, self.namespace_descriptions, profile, ToolControls())
        define_listed = cache(partial(_define_listed, selection, profile))
        return [
            ToolListing(
                spec=spec,
                state=states.get(spec.name, "off"),
                profile=profile,
                define_listed=define_listed,
                adapted=adapted[spec.name],
                refusal=refusals.get(spec.name),
            )
            for spec in self.specs
        ]

    def list_as_written(self, tools: Sequence[ToolSpec], profile: Profile) -> list[ToolListing]:
        """List the tools of a request of the user's own, which are always sent as they are."""
        definitions = {
            spec.name: ToolDefinition(spec, profile, spec.declaration.content)
            for spec in tools
            if spec.declaration
        }
        return [
            ToolListing(spec, "on", profile, lambda: definitions, adapted=spec, refusal=None)
            for spec in tools
        ]

    def new_selector(self, profile: Profile, history: History) -> ToolSelector:
        """Return what chooses the tools for the requests of one turn."""
        return ToolSelector(self.enabled_for(profile), history, self._choose_additions(profile))

    def _choose_additions(self, profile: Profile) -> Additions:
        shipped = self._shipped_namespaces
        # A scope with none of the shipped tools is the same with --no-builtin and without.
        if self._scope.patterns is not None:
            shipped &= {spec.namespace for spec in self._scope.choose(self.specs)}
        return Additions.choose(profile, has_shipped_tools=bool(shipped))

    @property
    def _shipped_namespaces(self) -> set[str]:
        return {each.name for each in self.namespaces if each.kind == "shipped"}

    def anticipate(self, event: Event) -> None:
        """Hear a conversation's events, so that a tool's process starts while its call streams."""
        if isinstance(event, CallStarted):
            spec = find_tool(self.specs, event.name)
            if spec is not None and self.is_enabled(spec.name):
                self._catalog.prepare(spec.namespace)

    async def check_arguments(self, spec: ToolSpec, arguments: Json) -> ValidatedCall:
        """Return the call as a tool would take it, or raise CallError. Nothing runs."""
        if spec.declaration:
            return await validate_call(DeclaredToolset(), spec, arguments)
        async with self._catalog.in_use():
            if spec.namespace not in self.namespace_descriptions:
                raise CallError(f"{spec.name} is no longer installed")
            return await validate_call(self._catalog.toolset(spec.namespace), spec, arguments)

    async def start_loading(self) -> None:
        """Look for plugins and servers that are new or were saved, without waiting for them."""
        await self._loader.refresh()

    async def wait_until_loaded(self) -> None:
        """Wait for what has started loading, but go on without a namespace that is slow."""
        await self._loader.wait_patiently()
        await self._loader.review_rules()

    async def load(self) -> None:
        """Bring the tools up to date, but go on without a namespace that is slow."""
        await self.start_loading()
        await self.wait_until_loaded()

    async def load_all(self) -> None:
        """Bring the tools up to date, however long a namespace takes."""
        await self.start_loading()
        await self._catalog.wait()
        await self._loader.review_rules()

    async def reload(self, names: Collection[str] = ()) -> list[str]:
        """Start these namespaces again, or else all, once no call is running, and name them."""
        await self._loader.refresh(restart=names or list(self.namespace_descriptions))
        await self.wait_until_loaded()
        return [each.name for each in self.namespaces if not names or each.name in names]

    async def watch(self) -> None:
        """Reload plugins and servers as their files are saved, until this is cancelled."""
        await self._loader.watch()


def _define_listed(selection: ToolSelection, profile: Profile) -> dict[str, ToolDefinition]:
    request = Request(
        profile=profile, tools=selection.listed, deferred=selection.deferred_by_server
    )
    return {each.spec.name: each for each in dialect_for(profile).define_tools(request)}
