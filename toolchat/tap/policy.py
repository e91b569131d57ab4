"""Says whether a program's call is passed on, asks or is denied."""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches

from toolchat.config.settings import Settings
from toolchat.core.approval import Grant, Rule, RuleSet, RuleSource, Verdict
from toolchat.core.errors import ToolchatError
from toolchat.core.tools import ToolSpec
from toolchat.gate.policy import Policy
from toolchat.gate.review import Side, review_rule
from toolchat.gate.rules import matching
from toolchat.gate.rules.targets import find_targets, suggest_rules
from toolchat.tap.held_calls import HeldCall
from toolchat.toolsets.declared.toolset import prepare_tool
from toolchat.util.text import one_line

_MAX_LISTED_CHARS = 300


class TapPolicy:
    """Every deny rule holds, but of the allow rules only those that were given to this tap.

    The others were written for toolchat's own tools, and a program's may have the same names.
    The rules are read again for every call, so `judge` and `review` block on the disk.
    """

    def __init__(self, settings: Settings, policy: Policy) -> None:
        # Nothing is known of a program's tool, so it counts as irreversible, and every level asks.
        self._asks = settings.options.ask is not None
        self._policy = policy
        self._roots = policy.roots
        self._granted: list[Rule] = []
        self._reviewed: set[tuple[Side, Rule]] = set()

    def grant(self, grant: Grant) -> None:
        self._granted += [Rule.parse(text, RuleSource.SESSION_GRANT) for text in grant.rules]

    def judge(self, held: HeldCall) -> Verdict:
        """A call whose arguments cannot be read is let through only where they cannot matter."""
        try:
            rules = self._read_rules()
        except ToolchatError as error:
            return Verdict("deny", f"the rules cannot be read: {error}")
        readings = held.list_readings()
        for rule in rules.deny:
            if any(matching.denies(rule, each, self._roots) for each in readings):
                return Verdict("deny", _cite(rule))
            if held.problem and any(matching.may_name_spec(rule, each.spec) for each in readings):
                return Verdict("deny", f"{_cite(rule)} cannot be checked, since {held.problem}")
        if not self._asks:
            return Verdict("run", "no rule denies it")
        return self._pass_or_ask(held, rules.allow)

    def review(self, tools: Sequence[ToolSpec]) -> list[str]:
        """Warn of each rule on the command line that seems mistaken, when tools are first seen."""
        if not tools:
            return []
        try:
            rules = self._read_rules()
        except ToolchatError:
            return []  # Each verdict tells of it.
        denied = [rule for rule in rules.deny if rule.source is RuleSource.DENY_OPTION]
        return [*self._review("deny", denied, tools), *self._review("allow", rules.allow, tools)]

    def _review(self, side: Side, rules: list[Rule], tools: Sequence[ToolSpec]) -> Iterator[str]:
        for rule in rules:
            if (side, rule) in self._reviewed:
                continue
            self._reviewed.add((side, rule))
            warning = self._find_mistake(side, rule, tools)
            if warning is not None:
                yield warning

    def _find_mistake(self, side: Side, rule: Rule, tools: Sequence[ToolSpec]) -> str | None:
        named = [prepare_tool(spec) for spec in tools if matching.may_name_spec(rule, spec)]
        if not named:
            return _describe_unknown(side, rule, tools)
        # A tool that its API defines, such as a shell, comes with no schema to check a pattern by.
        if not all(spec.parameters.get("properties") for spec in named):
            return None
        return review_rule(side, rule, named, self._roots)

    def _read_rules(self) -> RuleSet:
        configured = self._policy.read_config().parse_rules()
        given = [rule for rule in configured.allow if rule.source is RuleSource.ALLOW_OPTION]
        return RuleSet(allow=given + self._granted, deny=configured.deny)

    def _pass_or_ask(self, held: HeldCall, allow: list[Rule]) -> Verdict:
        call = held.call
        rules = matching.allow_rules_for(call.spec, allow)
        if held.problem:
            rules = [rule for rule in rules if rule.pattern is None]
        targets = find_targets(call, self._roots.workspace)
        covering = matching.find_covering_rules(rules, targets, self._roots)
        if covering:
            return Verdict("run", ", ".join(map(_cite, covering)))
        if held.problem:
            return Verdict("deny", f"it cannot be shown for approval, since {held.problem}")
        return Verdict("ask", "no rule allows it", suggest_rules(call, targets))


def _describe_unknown(side: Side, rule: Rule, tools: Sequence[ToolSpec]) -> str:
    warning = f"Check the {side} rule {rule}: the program has offered no such tool so far."
    names = [spec.name for spec in tools]
    nearest = get_close_matches(rule.written_tools, names, 1)
    if nearest:
        return f"{warning} The nearest name is {nearest[0]}."
    return f"{warning} It offers {one_line(', '.join(names), _MAX_LISTED_CHARS)}."


def _cite(rule: Rule) -> str:
    return f"rule {rule} ({rule.source})"
