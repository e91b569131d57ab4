"""Says whether a call runs, asks or is denied. The rules are read again for every call."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from toolchat.config.schema import AskLevel
from toolchat.config.settings import LiveConfig, Settings
from toolchat.core.approval import Rule, RuleSet, Verdict
from toolchat.core.errors import ToolchatError
from toolchat.core.tools import ToolSpec
from toolchat.core.toolset import ValidatedCall
from toolchat.gate.adoptions import Adoptions
from toolchat.gate.grants import Grants
from toolchat.gate.guards import (
    ListProtected,
    find_guarded_paths,
    find_ruled_links,
    find_unreadable,
)
from toolchat.gate.review import review_rule
from toolchat.gate.rules import matching
from toolchat.gate.rules.path import Roots
from toolchat.gate.rules.spellings import find_unlisted_name, ignores_case
from toolchat.gate.rules.targets import find_targets, suggest_rules
from toolchat.gate.switches import Switches
from toolchat.gate.trust import Trust
from toolchat.gate.undo.snapshots import find_size_problem
from toolchat.sdk.api import Effect
from toolchat.sdk.paths import PathFilter

SWITCHED_OFF = "the tool is switched off"
_SANDBOX_CANNOT_HIDE = (
    "the sandbox cannot hide or protect a file here, since the file system ignores letter case"
)
_SANDBOX_WARNING = (
    f"A shell command asks unless a rule spells it out: {_SANDBOX_CANNOT_HIDE}. "
    "Under WSL, keep the workspace in ~ and not in /mnt."
)

_EFFECTS_THAT_ASK: dict[AskLevel, tuple[Effect, ...]] = {
    "all": ("read", "write", "irreversible"),
    "changes": ("write", "irreversible"),
    "irreversible": ("irreversible",),
}


class Policy:
    """One workspace's policy. It has no way to run a call. Every method blocks on the disk."""

    def __init__(self, settings: Settings, trust: Trust, list_protected: ListProtected) -> None:
        self.ask_level = settings.ask_level
        self.switches = Switches()
        self.adoptions = Adoptions(settings.workspace, settings.environment.folders)
        self.roots = Roots(settings.workspace, settings.environment.folders.home)
        self.has_sandbox: Callable[[], bool] = lambda: False
        self._settings = settings
        self._workspace = settings.workspace
        self._trust = trust
        self._protected_lists = [list_protected]

    def protect(self, list_more: ListProtected) -> None:
        self._protected_lists.append(list_more)

    def list_protected(self) -> list[Path]:
        return [place for list_places in self._protected_lists for place in list_places()]

    def read_config(self) -> LiveConfig:
        return self._settings.read_live(project_trusted=self._trust.is_trusted())

    def read_rules(self, grants: Grants) -> RuleSet:
        """Return every rule in force, or raise ToolchatError if some cannot be read."""
        configured = self.read_config().parse_rules()
        return RuleSet(allow=configured.allow + grants.read(), deny=configured.deny)

    def read_denied_paths(self, tool: str) -> list[PathFilter]:
        """List what the rules keep from a tool that walks folders, or from any reader of files."""
        return matching.denied_paths(tool, self.read_config().parse_rules().deny, self.roots)

    def list_warnings(self, tools: Sequence[ToolSpec], unready: Sequence[str]) -> list[str]:
        """Say which rules do not mean what they seem to. `unready` namespaces have no tools yet."""
        config = self.read_config()
        rules = config.parse_rules()
        warnings: list[str | None] = list(config.warnings)
        warnings += [review_rule("deny", each, tools, self.roots, unready) for each in rules.deny]
        warnings += [review_rule("allow", each, tools, self.roots, unready) for each in rules.allow]
        runs_commands = any("command" in spec.resource_kinds for spec in tools)
        if runs_commands and self._is_sandbox_leaky():
            warnings.append(_SANDBOX_WARNING)
        return [warning for warning in warnings if warning is not None]

    def judge(self, call: ValidatedCall, grants: Grants, *, attended: bool) -> Verdict:
        """Give the verdict on a call. `attended` says that someone is there to be asked."""
        try:
            configured = self.read_config().parse_rules()
            granted = grants.read_for(call.spec)
            self.adoptions.refresh()
        except ToolchatError as error:
            return Verdict("deny", f"the rules cannot be read: {error}")
        if not self.switches.is_enabled(call.spec.name):
            return Verdict("deny", SWITCHED_OFF)
        for rule in configured.deny:
            if matching.denies(rule, call, self.roots):
                return Verdict("deny", _cite(rule))
        for path in call.resources.paths:
            alias = find_unlisted_name(Path(path), self._workspace)
            if alias is not None:
                return Verdict("deny", f"its folder does not list {alias}; use the listed name")

        lapsed = {rule: change for rule, change in granted.items() if change is not None}
        in_force = [rule for rule in granted if rule not in lapsed]
        rules = RuleSet(allow=configured.allow + in_force, deny=configured.deny)
        return self._run_or_ask(call, rules, lapsed, attended=attended)

    def _is_sandbox_leaky(self) -> bool:
        """It covers a file with a mount, which holds for one spelling of the name."""
        return ignores_case(self._workspace) and self.has_sandbox()

    def _explain_asking(self, call: ValidatedCall, lapsed: Mapping[Rule, str]) -> str:
        """Say so if a call asks only because its tool is no longer what the user agreed to."""
        targets = find_targets(call, self._workspace)
        covering = matching.find_covering_rules(list(lapsed), targets, self.roots)
        if covering:
            return f"{lapsed[covering[0]]} since you granted {covering[0]}"
        return self.adoptions.explain_lapse(call.spec) or "no rule allows it"

    def _run_or_ask(
        self,
        call: ValidatedCall,
        rules: RuleSet,
        lapsed: Mapping[Rule, str],
        *,
        attended: bool,
    ) -> Verdict:
        effect = call.spec.effect
        allow_rules = matching.allow_rules_for(call.spec, rules.allow)
        targets = find_targets(call, self._workspace)
        suggested = suggest_rules(call, targets)
        guarded_paths = find_guarded_paths(call, self._workspace, self.list_protected)
        guarded_paths += find_unreadable(call, rules.deny, self.roots)
        guarded_paths += find_ruled_links(call, rules.deny, self.roots)
        sensitive = bool(guarded_paths)

        for guarded in guarded_paths:
            if not matching.is_spelled_out(guarded.relative_path, allow_rules, self.roots):
                reason = f"{guarded.relative_path} {guarded.reason}"
                return Verdict("ask", reason, suggested, sensitive)

        if matching.is_for_sandbox(call) and self._is_sandbox_leaky():
            sensitive = True
            if not matching.are_commands_spelled_out(targets, allow_rules):
                return Verdict("ask", _SANDBOX_CANNOT_HIDE, suggested, sensitive)

        if self.ask_level == "all" and attended:
            return Verdict("ask", "every call asks", sensitive=sensitive)

        covering = matching.find_covering_rules(allow_rules, targets, self.roots)
        if covering:
            return Verdict("run", ", ".join(map(_cite, covering)), sensitive=sensitive)

        # A write may run unasked only because it can be undone.
        if effect == "write":
            size_problem = find_size_problem(call.resources.paths)
            if size_problem is not None:
                reason = f"it cannot be undone, since it names {size_problem}"
                return Verdict("ask", reason, suggested, sensitive)

        if effect in _EFFECTS_THAT_ASK[self.ask_level]:
            return Verdict("ask", self._explain_asking(call, lapsed), suggested, sensitive)
        return Verdict("run", f"default for {effect} (ask: {self.ask_level})", sensitive=sensitive)


def _cite(rule: Rule) -> str:
    return f"rule {rule} ({rule.source})"
