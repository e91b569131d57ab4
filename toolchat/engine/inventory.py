"""Each tool's state, and exactly what a profile's model is sent for it."""

from dataclasses import dataclass

from toolchat.config.schema import Profile
from toolchat.engine.offer import deferred_names
from toolchat.engine.workbench import Workbench
from toolchat.specs import ToolSpec
from toolchat.text import estimate_tokens, to_json
from toolchat.wire import Request, markers
from toolchat.wire.chat_request import chat_tool
from toolchat.wire.responses_request import responses_tool
from toolchat.wire.strict import strict_problem


@dataclass(frozen=True)
class Item:
    spec: ToolSpec
    state: str
    """on, deferred or off."""
    profile: Profile

    def definition(self, indent: int | None = None) -> str:
        if self.profile.api == "text":
            return markers.describe(self.spec)
        request = Request(profile=self.profile)
        return to_json((responses_tool if self.profile.api == "responses" else chat_tool)(request, self.spec), indent)

    @property
    def tokens(self) -> int:
        """An estimate."""
        return estimate_tokens(self.definition())

    @property
    def lax_reason(self) -> str:
        is_function = not (self.spec.custom and self.profile.custom_tools)
        return strict_problem(self.spec.parameters) if self.profile.strict and is_function else ""


def inventory(bench: Workbench, profile: Profile) -> list[Item]:
    offered = bench.tools_for(profile)
    states = dict.fromkeys((spec.name for spec in offered), "on")
    states |= dict.fromkeys(deferred_names(offered, reserved=0), "deferred")
    return [Item(spec, states.get(spec.name, "off"), profile) for spec in bench.catalog.tools]
