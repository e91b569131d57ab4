"""The base of every dialog."""

from typing import TypeVar

from textual._styles_cache import StylesCache
from textual.await_complete import AwaitComplete
from textual.screen import ModalScreen

Result = TypeVar("Result")


class Dialog(ModalScreen[Result]):
    """Closes only once, although keys that came in a burst may still reach it afterwards."""

    CAN_BE_COVERED = True
    """One that closes when its call ends could not do so under another screen."""

    async def wait_for_earlier_keys(self) -> None:
        """The app awaits this before it passes on each key or paste."""

    def on_unmount(self) -> None:
        # This cache is on a method, so it would keep the lines of a thousand closed widgets alive,
        # for every garbage collection to walk through.
        StylesCache.get_inner_outer.cache_clear()

    def dismiss(self, result: Result | None = None) -> AwaitComplete:
        # Textual would close whichever screen is now on top, or crash if that is the last one.
        if self not in self.app.screen_stack:
            return AwaitComplete()
        return super().dismiss(result)
