"""Whether a call runs, asks or is denied. The rules are read again for every call."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from toolchat import paths
from toolchat.config.reading import read_config, read_project_config
from toolchat.config.schema import AskLevel, ProjectConfig
from toolchat.config.settings import Options
from toolchat.errors import ConfigError, ToolchatError
from toolchat.files import is_secret
from toolchat.gate.rules import Rule, Touch, narrowest_rules, touches
from toolchat.gate.snapshots import too_large
from toolchat.gate.workspace_state import WorkspaceState
from toolchat.specs import Subjects, ToolSpec

SESSION, WORKSPACE = "granted for this session", "granted for this workspace"
_ASKING_EFFECTS = {"all": ("read", "write", "irreversible"), "changes": ("write", "irreversible")}


@dataclass(frozen=True)
class Verdict:
    action: Literal["run", "ask", "deny"]
    reason: str
    rules: list[str] = field(default_factory=list)
    """For a call that asks: the narrowest rules that would let it run."""
    guarded: bool = False


class Policy:
    def __init__(
        self, options: Options, ask: AskLevel, state: WorkspaceState, protected: Callable[[], list[Path]]
    ) -> None:
        self.ask = ask
        self.switched_off: set[str] = set()
        self.session_grants: list[str] = []
        self._options, self._state, self._protected = options, state, protected
        self._workspace = options.workspace
        self.rules()  # A mistyped rule is reported at once.

    def project_config(self) -> tuple[ProjectConfig, bool]:
        """The workspace's config, and whether it is trusted. An untrusted one cannot even stop the chat."""
        trusted = self._state.is_trusted()
        try:
            config = read_project_config(self._workspace)
            for text in config.deny:
                Rule.parse(text, f"{paths.PROJECT_FOLDER}/config.toml")
            return config, trusted
        except ConfigError:
            if trusted:
                raise
            return ProjectConfig(), False

    def rules(self) -> tuple[list[Rule], list[Rule]]:
        """The allow rules and the deny rules."""
        config = read_config()
        project, trusted = self.project_config()
        in_project = f"{paths.PROJECT_FOLDER}/config.toml"
        allow = {
            "--allow": self._options.allow,
            "config.toml": config.allow,
            in_project: project.allow if trusted else [],
            WORKSPACE: self._state.grants(),
            SESSION: self.session_grants,
        }
        deny = {"--deny": self._options.deny, "config.toml": config.deny, in_project: project.deny}
        allowed, denied = (
            [Rule.parse(text, source) for source in side for text in side[source]] for side in (allow, deny)
        )
        return allowed, denied

    def grant(self, rules: list[str], source: str) -> None:
        if source == WORKSPACE:
            self._state.set_grants([*self._state.grants(), *rules])
        else:
            self.session_grants += [rule for rule in rules if rule not in self.session_grants]

    def revoke(self, rule: Rule) -> None:
        def others(texts: list[str]) -> list[str]:
            return [text for text in texts if Rule.parse(text, rule.source) != rule]

        if rule.source == WORKSPACE:
            self._state.set_grants(others(self._state.grants()))
        elif rule.source == SESSION:
            self.session_grants = others(self.session_grants)
        else:
            raise ToolchatError(f"This rule comes from {rule.source}; remove it there.")

    def is_off(self, spec: ToolSpec) -> bool:
        return spec.name in self.switched_off or spec.namespace in self.switched_off

    def denied_patterns(self, tool: str) -> list[str]:
        """What a tool that walks folders must skip. A file that may not be read may not be searched."""
        return [r.pattern for r in self.rules()[1] if r.pattern and (r.may_deny(tool) or r.may_deny("fs.read"))]

    def judge(self, spec: ToolSpec, arguments: dict[str, Any], subjects: Subjects, *, attended: bool) -> Verdict:
        try:
            allow, deny = self.rules()
        except ToolchatError as error:
            return Verdict("deny", f"the rules cannot be read: {error}")
        if self.is_off(spec):
            return Verdict("deny", "the tool is switched off")
        for rule in deny:
            if rule.may_deny(spec.name) and rule.forbids(subjects, arguments, self._workspace):
                return Verdict("deny", f"rule {rule} ({rule.source})")
        touched = touches(subjects, arguments, self._workspace)
        narrowest = narrowest_rules(spec.name, touched)
        allow = [rule for rule in allow if rule.may_allow(spec.name)]
        guards = self._guards(spec, subjects)
        for path, reason in guards.items():
            if not any(rule.spells_out(path) for rule in allow):
                return Verdict("ask", f"{path} {reason}", narrowest, guarded=True)
        if self.ask == "all" and attended:
            return Verdict("ask", "every call asks", guarded=bool(guards))
        if covering := self._covering(allow, touched):
            return Verdict("run", ", ".join(f"rule {rule} ({rule.source})" for rule in covering))
        if spec.effect == "write" and (problem := too_large(subjects.paths)):
            return Verdict("ask", f"it cannot be undone, since it names {problem}", narrowest, guarded=bool(guards))
        if spec.effect == "irreversible" or spec.effect in _ASKING_EFFECTS.get(self.ask, ()):
            return Verdict("ask", "no rule allows it", narrowest, guarded=bool(guards))
        return Verdict("run", f"default for {spec.effect} (ask: {self.ask})")

    def _covering(self, allow: list[Rule], touched: list[Touch]) -> list[Rule]:
        found = [next((rule for rule in allow if rule.covers(touch, self._workspace)), None) for touch in touched]
        return [rule for rule in dict.fromkeys(found) if rule] if all(found) else []

    def _guards(self, spec: ToolSpec, subjects: Subjects) -> dict[str, str]:
        guards = {}
        for path in map(Path, subjects.paths):
            inside = path.relative_to(self._workspace)
            names = [inside, Path(subjects.aliases.get(str(path), inside))]
            if any(map(is_secret, names)):
                guards[inside.as_posix()] = "is a secret file"
            elif spec.effect != "read" and self._is_protected(path, names):
                guards[inside.as_posix()] = "is protected: it can make code run"
        return guards

    def _is_protected(self, path: Path, names: list[Path]) -> bool:
        if any(part.lower() in (".git", paths.PROJECT_FOLDER) for name in names for part in name.parts):
            return True
        folded = Path(str(path).lower())  # Some file systems ignore letter case.
        places = (Path(str(place).lower()) for place in self._protected())
        holds_one = path != self._workspace
        return any(folded.is_relative_to(place) or (holds_one and place.is_relative_to(folded)) for place in places)
