"""The allow rules that the user has added in approval dialogs."""

import threading
from pathlib import Path

from toolchat.core.approval import Grant, Rule, RuleSource
from toolchat.core.errors import ToolchatError
from toolchat.gate.state_file import StateFile
from toolchat.util.folders import Folders

# An edit reads the rules and writes them back, in a thread, and sessions share one file.
_EDITING = threading.Lock()


class Grants:
    """The grants in force in one session: its own, which end with it, and its workspace's.

    The workspace's are in a file, so every method blocks on the disk.
    """

    def __init__(self, workspace: Path, folders: Folders) -> None:
        self._file = StateFile("grants", workspace, folders)
        self._session_rules: list[str] = []

    def read(self) -> list[Rule]:
        rules = []
        for scope in (RuleSource.WORKSPACE_GRANT, RuleSource.SESSION_GRANT):
            rules += [Rule.parse(text, scope) for text in self._load(scope)]
        return rules

    def add(self, grant: Grant) -> None:
        with _EDITING:
            texts = [*self._load(grant.scope), *grant.rules]
            self._save(grant.scope, list(dict.fromkeys(texts)))

    def revoke(self, rule: Rule) -> None:
        scope = rule.source
        if not scope.is_grant:
            raise ToolchatError(f"This rule comes from {scope}; remove it there.")
        with _EDITING:
            others = [text for text in self._load(scope) if Rule.parse(text, scope) != rule]
            self._save(scope, others)

    def _load(self, scope: RuleSource) -> list[str]:
        if scope is RuleSource.SESSION_GRANT:
            return self._session_rules
        return list(self._file.read() or [])

    def _save(self, scope: RuleSource, texts: list[str]) -> None:
        if scope is RuleSource.SESSION_GRANT:
            self._session_rules = texts
        else:
            self._file.write(texts)
