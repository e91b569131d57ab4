"""The command palette."""

from collections.abc import Callable

from toolchat.ui.dialogs.picker import Choice, Picker


class Palette(Picker[Callable[[], object]]):
    """Runs one of the commands that the app has for the screen below."""

    def __init__(self) -> None:
        commands = self.app.get_system_commands(self.app.screen)
        choices = [Choice(each.callback, each.title, each.help) for each in commands]
        super().__init__("Commands", choices)

    def action_choose(self) -> None:
        choice = self.chosen
        # A burst of keys may go on arriving after the first Enter has closed the palette.
        if choice is not None and self in self.app.screen_stack:
            self.dismiss()
            choice.value()
