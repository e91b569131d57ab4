"""The parts of the gate that all the calls in a workspace share."""

import asyncio
from dataclasses import dataclass, field

from toolchat.config.schema import Limits
from toolchat.core.toolset import CallContext, ValidatedCall
from toolchat.gate.policy import Policy
from toolchat.gate.sandbox.bubblewrap import Sandbox
from toolchat.gate.undo.journal import Journal
from toolchat.util.masking import Masker


@dataclass(frozen=True, kw_only=True)
class Gate:
    policy: Policy
    sandbox: Sandbox
    journal: Journal
    limits: Limits
    masker: Masker
    changing: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Whatever changes files holds this, so that two conversations cannot mix up their backups."""

    def context_for(self, call: ValidatedCall) -> CallContext:
        """Gather what a tool is told beside its arguments. This blocks on the disk."""
        config = self.policy.read_config()
        sandbox = []
        if call.resources.commands:
            sandbox = self.sandbox.command_prefix(self.policy.list_protected(), config.sandbox_read)
        return CallContext(
            settings=config.plugin_settings.get(call.spec.namespace, {}),
            result_chars=self.limits.result_chars,
            sandbox=sandbox,
            denied_paths=self.policy.read_denied_paths(call.spec.name),
        )
