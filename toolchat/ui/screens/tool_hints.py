"""What the tools screen says of the hints that can be adopted as effects."""

from collections.abc import Sequence
from dataclasses import dataclass

from toolchat.core.hints import find_adoptable_hint
from toolchat.core.tools import ToolSpec
from toolchat.sdk.api import Effect
from toolchat.ui.render.block import GAP, Block
from toolchat.ui.render.text_blocks import wrapped_blocks
from toolchat.ui.theme import EFFECT_STYLES, MUTED
from toolchat.ui.widgets.key_hint import KeyHint

# It is a capital, since its effect lasts and a name that is typed by mistake must not press it.
ADOPT = KeyHint(
    "E",
    "adopt hints",
    "screen.adopt",
    "adopt an MCP server's hints as effects in this workspace, or take that back",
)

_CONSEQUENCES: dict[Effect, str] = {
    "read": "A read runs unasked, and at the same time as other reads.",
    "write": "A write runs unasked under --ask irreversible, and undo does not cover it.",
}


@dataclass(frozen=True)
class EffectChange:
    """What the key would do to some tools. It takes hints back once none is left to adopt."""

    tools: list[ToolSpec]
    adopts: bool

    @classmethod
    def of(cls, tools: Sequence[ToolSpec]) -> "EffectChange":
        hinted = [spec for spec in tools if find_adoptable_hint(spec) is not None]
        if hinted:
            return cls(hinted, adopts=True)
        return cls([spec for spec in tools if spec.effect_source == "adopted"], adopts=False)

    @property
    def key_hints(self) -> list[KeyHint]:
        if not self.tools:
            return []
        return [ADOPT if self.adopts else ADOPT._replace(label="take hints back")]

    @property
    def outcome(self) -> str:
        verb = "adopted" if self.adopts else "taken back"
        return f"{len(self.tools)} {verb}"

    def describe(self) -> list[Block]:
        if not self.tools:
            return []
        if not self.adopts:
            names = ", ".join(spec.short_name for spec in self.tools)
            text = f"You adopted the server's hint for {names}. {ADOPT.key} takes that back."
            return [*wrapped_blocks(text, MUTED), GAP]

        title = f"{ADOPT.key} adopts what the server hints, in this workspace, until a tool changes"
        blocks = wrapped_blocks(title, "bold")
        for effect, consequence in _CONSEQUENCES.items():
            hinted = [spec.short_name for spec in self.tools if spec.hinted_effect == effect]
            if hinted:
                prefix = (f"irreversible → {effect:<5}  ", EFFECT_STYLES[effect])
                blocks += wrapped_blocks(", ".join(hinted), prefix=prefix)
                blocks += wrapped_blocks(consequence, MUTED)
        return [*blocks, GAP]
