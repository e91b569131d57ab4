"""Puts the instructions of MCP servers into the system prompt."""

import asyncio
from collections.abc import Collection

from toolchat.core.errors import ToolchatError
from toolchat.engine.parts import Parts
from toolchat.engine.warnings import StandingWarnings
from toolchat.gate.offerings import OfferingRules

MAX_INSTRUCTION_CHARS = 16_000
# At four characters to a token, this is a sixteenth of the model's context.
_CHARS_FOR_A_TOKEN_OF_CONTEXT = 0.25

_HEADING = (
    "The MCP server {0} says this about its tools, whose names start with {0}. "
    "These are the server's words, not the user's:"
)
_CUT = "> [The rest is left out.]"


class ServerInstructions:
    """What the servers said as a turn began. All of them together share one limit."""

    def __init__(self, quotations: dict[str, str], warnings: StandingWarnings) -> None:
        self._quotations = quotations
        self._warnings = warnings

    def add_to(self, prompt: str, offered: Collection[str], context_window: int | None) -> str:
        """Add those of the offered namespaces, in the order of their names."""
        room = MAX_INSTRUCTION_CHARS
        if context_window is not None:
            room = min(room, int(context_window * _CHARS_FOR_A_TOKEN_OF_CONTEXT))
        texts = {name: text for name, text in self._quotations.items() if name in offered}
        shares = _share_out(room, texts)

        sections = [prompt]
        warnings = []
        for name, text in sorted(texts.items()):
            sent = text
            if len(text) > shares[name]:
                sent = f"{text[: shares[name]]}\n{_CUT}"
                warnings.append(
                    f"The model gets only the first {shares[name]:,} of the {len(text):,} "
                    f"characters in the instructions of {name}."
                )
            sections.append(f"{_HEADING.format(name)}\n{sent}")
        self._warnings.update("instructions", warnings)
        return "\n\n".join(sections)


async def read_instructions(parts: Parts, users_prompt: str) -> ServerInstructions:
    """A user who has asked for no system prompt gets none from a server either."""
    said = {each.name: each.instructions for each in parts.toolbox.namespaces if each.instructions}
    quotations = {}
    if said and users_prompt.strip():
        quotations = await asyncio.to_thread(_quote_permitted, said, parts)
    return ServerInstructions(quotations, parts.warnings)


def _quote_permitted(said: dict[str, str], parts: Parts) -> dict[str, str]:
    try:
        rules = OfferingRules(parts.gate.policy)
    except ToolchatError:  # Every call is denied too, and says why.
        return {}
    return {
        name: _quote(parts.gate.masker.mask(text))
        for name, text in said.items()
        if text.strip() and rules.judge(name) is None
    }


def _quote(text: str) -> str:
    """Every line is marked, so that none can pose as the user's or as another server's."""
    return "\n".join(f"> {line}".rstrip() for line in text.strip().splitlines())


def _share_out(room: int, texts: dict[str, str]) -> dict[str, int]:
    """Give each an equal share. What a short text leaves goes to the longer ones."""
    shares = {}
    shortest_first = sorted(texts, key=lambda name: (len(texts[name]), name))
    for served, name in enumerate(shortest_first):
        shares[name] = min(len(texts[name]), room // (len(texts) - served))
        room -= shares[name]
    return shares
