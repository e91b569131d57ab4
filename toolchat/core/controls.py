"""The controls that an API gives over tool calls."""

from dataclasses import dataclass
from typing import Literal, get_args

ChoiceMode = Literal["auto", "none", "required"]
CHOICE_MODES: tuple[ChoiceMode, ...] = get_args(ChoiceMode)


@dataclass(frozen=True)
class ToolChoice:
    """Whether the model may, must or must not call a tool."""

    mode: ChoiceMode = "auto"
    tool: str | None = None
    """The model must call this tool and no other. The mode is then `required`."""

    @classmethod
    def parse(cls, text: str) -> "ToolChoice":
        """Read `auto`, `none` or `required` in any letter case. Anything else names a tool."""
        for mode in CHOICE_MODES:
            if text.lower() == mode:
                return cls(mode)
        return cls.forcing(text)

    @classmethod
    def forcing(cls, tool: str) -> "ToolChoice":
        return cls("required", tool)

    def __str__(self) -> str:
        return self.tool or self.mode


@dataclass(frozen=True, kw_only=True)
class ToolControls:
    """The controls of one turn. toolchat sends them, and enforces them too."""

    choice: ToolChoice = ToolChoice()
    allowed: tuple[str, ...] | None = None
    """Only these tools may be called. None allows all."""
    parallel: bool | None = None
    """False allows one call in a reply. None leaves it to the profile."""


def split_tool_names(text: str) -> tuple[str, ...]:
    """Read a list of names as people type it, with commas or spaces."""
    return tuple(text.replace(",", " ").split())
