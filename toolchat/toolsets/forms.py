"""Passes forms to the user, one at a time."""

import asyncio

from toolchat.core.forms import Form, FormAnswer, FormFiller


class Forms:
    """All the servers of a workspace share one."""

    def __init__(self) -> None:
        self.filler: FormFiller | None = None
        self._turn = asyncio.Lock()

    async def ask(self, form: Form) -> FormAnswer | None:
        """Return the user's answer, or None if there is nobody to ask."""
        if self.filler is None:
            return None
        async with self._turn:
            return await self.filler(form)
