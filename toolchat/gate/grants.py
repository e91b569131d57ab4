"""The allow rules that the user has added in approval dialogs."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from toolchat.core.approval import Grant, Rule, RuleSource
from toolchat.core.definitions import DECLARED, Definition, describe_change, describe_definition
from toolchat.core.errors import ToolchatError
from toolchat.core.tools import ToolSpec
from toolchat.gate.rules.matching import names_spec, names_tool
from toolchat.gate.state_file import StateFile
from toolchat.util.folders import Folders

# An edit reads the rules and writes them back, in a thread, and sessions share one file.
_EDITING = threading.Lock()
_SCOPES = (RuleSource.WORKSPACE_GRANT, RuleSource.SESSION_GRANT)


@dataclass(frozen=True)
class _Binding:
    """The MCP tools that a rule named when it was granted, as they were then."""

    tools: dict[str, Definition] = field(default_factory=dict)
    is_open: bool = False
    """An earlier release kept no definitions, so its grant takes a tool as it first meets it."""

    def explain_lapse(self, spec: ToolSpec) -> str | None:
        definition = describe_definition(spec)
        if spec.name in self.tools:
            return describe_change(self.tools[spec.name], definition)
        # A program's tool may be called `shell`, which is also a whole namespace of ours.
        if definition != DECLARED and DECLARED in self.tools.values():
            return "it is not the declared tool that was meant"
        if definition == DECLARED or (definition and not self.is_open):
            return "it is new"
        return None


class Grants:
    """The grants in force in one session: its own, which end with it, and its workspace's.

    The workspace's are in a file, so every method blocks on the disk.
    """

    def __init__(self, workspace: Path, folders: Folders) -> None:
        self._file = StateFile("grants", workspace, folders)
        self._session_rules: dict[str, _Binding] = {}
        self._real_tools: dict[str, str] = {}

    def read(self) -> list[Rule]:
        return list(self._load_all())

    @property
    def session_rules(self) -> list[str]:
        """These end with the session. They are in memory, so this alone does not block."""
        return list(self._session_rules)

    def read_for(self, spec: ToolSpec) -> dict[Rule, str | None]:
        """Return the grants that name a tool. One that was not given for it says why not."""
        grants = self._load_all().items()
        return {rule: each.explain_lapse(spec) for rule, each in grants if names_spec(rule, spec)}

    def find_lapsed(self, tools: Sequence[ToolSpec]) -> dict[Rule, dict[str, str]]:
        """For each grant, find the tools that it names but was not given for, and say why not."""
        lapsed: dict[Rule, dict[str, str]] = {}
        for rule, binding in self._load_all().items():
            for spec in tools:
                change = binding.explain_lapse(spec) if names_spec(rule, spec) else None
                if change is not None:
                    lapsed.setdefault(rule, {})[spec.name] = change
        return lapsed

    def add(self, grant: Grant, tools: Sequence[ToolSpec] = ()) -> None:
        """Of all MCP tools, the grant holds only for those in `tools`, while they stay so."""
        with _EDITING:
            bindings = self._load(grant.scope)
            for text in grant.rules:
                rule = Rule.parse(text, grant.scope)
                earlier = bindings.get(str(rule), _Binding())
                named = _define_named(rule, tools)
                bindings[str(rule)] = replace(earlier, tools=_drop_plugins(earlier.tools | named))
            self._save(grant.scope, bindings)

    def choose_real_tool(self, declared: str, real: str, grant: Grant) -> None:
        """Send a declared tool's calls to a real one, until a grant that names it is revoked."""
        if any(names_tool(Rule.parse(text, grant.scope), real) for text in grant.rules):
            self._real_tools[declared] = real

    def find_real_tool(self, declared: str) -> str | None:
        return self._real_tools.get(declared)

    def bind_open(self, tools: Sequence[ToolSpec]) -> None:
        """Hold the grants of an earlier release to the tools that they have not met before."""
        scope = RuleSource.WORKSPACE_GRANT
        with_code = [spec for spec in tools if spec.declaration is None]
        with _EDITING:
            stored = self._load(scope)
            bindings = dict(stored)
            for text, binding in stored.items():
                if binding.is_open:
                    named = _define_named(Rule.parse(text, scope), with_code)
                    bindings[text] = replace(binding, tools=_drop_plugins(named) | binding.tools)
            if bindings != stored:
                self._save(scope, bindings)

    def revoke(self, rule: Rule) -> None:
        scope = rule.source
        if not scope.is_grant:
            raise ToolchatError(f"This rule comes from {scope}; remove it there.")
        with _EDITING:
            bindings = self._load(scope)
            bindings.pop(str(rule), None)
            self._save(scope, bindings)
            kept = self._real_tools.items()
            self._real_tools = {name: real for name, real in kept if not names_tool(rule, real)}

    def _load_all(self) -> dict[Rule, _Binding]:
        return {
            Rule.parse(text, scope): binding
            for scope in _SCOPES
            for text, binding in self._load(scope).items()
        }

    def _load(self, scope: RuleSource) -> dict[str, _Binding]:
        if scope is RuleSource.SESSION_GRANT:
            return dict(self._session_rules)
        return self._file.read_as(_parse_document) or {}

    def _save(self, scope: RuleSource, bindings: dict[str, _Binding]) -> None:
        if scope is RuleSource.SESSION_GRANT:
            self._session_rules = bindings
        else:
            stored = {text: vars(binding) for text, binding in bindings.items()}
            self._file.write(list(bindings), bindings=stored)


def _define_named(rule: Rule, tools: Sequence[ToolSpec]) -> dict[str, Definition]:
    return {spec.name: describe_definition(spec) for spec in tools if names_spec(rule, spec)}


def _drop_plugins(definitions: dict[str, Definition]) -> dict[str, Definition]:
    return {name: definition for name, definition in definitions.items() if definition}


def _parse_document(document: Any) -> dict[str, _Binding]:
    stored = document.get("bindings", {})
    bindings = {}
    for text in document["grants"] or []:
        binding = _Binding(is_open=True)
        if text in stored:
            tools = {name: dict(each) for name, each in stored[text]["tools"].items()}
            binding = _Binding(tools, stored[text]["is_open"])
        bindings[str(Rule.parse(text, RuleSource.WORKSPACE_GRANT))] = binding
    return bindings
