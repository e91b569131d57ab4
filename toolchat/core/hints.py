"""What becomes of the effect that an MCP server claims for a tool."""

from toolchat.core.tools import ToolSpec
from toolchat.sdk.api import Effect


def find_believed_effect(spec: ToolSpec) -> Effect:
    """Return the effect that the repeat rule goes by. Nothing else may: a hint is a claim."""
    return find_adoptable_hint(spec) or spec.effect


def find_adoptable_hint(spec: ToolSpec) -> Effect | None:
    """Return the hint, if adopting it would change the effect. The user's own `effects` win."""
    if spec.effect_source != "assumed" or spec.hinted_effect == spec.effect:
        return None
    return spec.hinted_effect
