"""The controls that the user has set for the next turn only."""

from dataclasses import dataclass

from toolchat.config.options import Options
from toolchat.core.controls import ToolControls


@dataclass(frozen=True)
class NextControls:
    """What is not set here comes from the launch's options."""

    controls: ToolControls | None = None
    is_choice_given: bool = False
    """The controls cannot tell a choice of `auto` from none at all."""

    def resolve(self, options: Options) -> ToolControls:
        return self.controls or options.tool_controls

    def asks_for_auto(self, options: Options) -> bool:
        """Tell whether a forced choice in a request of the user's own is to be dropped."""
        is_given = self.is_choice_given or bool(options.tool_choice)
        return is_given and self.resolve(options).choice.mode == "auto"
