"""The parts of the gate that all the calls in a workspace share."""

import asyncio
from dataclasses import dataclass, field

from toolchat.config.schema import Limits
from toolchat.core.toolset import CallContext, ValidatedCall
from toolchat.gate.policy import Policy
from toolchat.gate.rules.matching import FILE_READER, denied_paths, is_for_sandbox
from toolchat.gate.sandbox.bubblewrap import Sandbox
from toolchat.gate.sandbox.variables import list_withheld
from toolchat.gate.stubs.book import StubBook
from toolchat.gate.undo.journal import Journal
from toolchat.util.masking import Masker


@dataclass(kw_only=True)
class Gate:
    policy: Policy
    sandbox: Sandbox
    journal: Journal
    stubs: StubBook
    limits: Limits
    """The user can replace these at any time."""
    masker: Masker
    changing: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Whatever changes files holds this, so that two conversations cannot mix up their backups."""

    def __post_init__(self) -> None:
        self.policy.protect(self.stubs.list_files)
        self.policy.has_sandbox = lambda: self.sandbox.problem is None

    def context_for(self, call: ValidatedCall) -> CallContext:
        """Gather what a tool is told beside its arguments. This blocks on the disk."""
        config = self.policy.read_config()
        deny = config.parse_rules().deny
        sandbox = []
        withheld_variables = []
        if call.resources.commands:
            withheld_variables = list_withheld(self.masker.child_environment(), config.sandbox_env)
        # The unconfined shell must work even in a workspace that is too large for a sandbox.
        if is_for_sandbox(call):
            sandbox = self.sandbox.command_prefix(
                protected=self.policy.list_protected(),
                readable=config.sandbox_read,
                denied=denied_paths(FILE_READER, deny, self.policy.roots),
                withheld_variables=withheld_variables,
            )
        return CallContext(
            settings=config.plugin_settings.get(call.spec.namespace, {}),
            result_chars=self.limits.result_chars,
            sandbox=sandbox,
            denied_paths=denied_paths(call.spec.name, deny, self.policy.roots),
            withheld_variables=withheld_variables,
        )
