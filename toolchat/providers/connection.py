"""One server, made ready in the background: its key, its client, and what it turned out to refuse."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

from toolchat.config.profiles import GENERIC, for_model
from toolchat.config.schema import Config, Profile
from toolchat.config.settings import Server
from toolchat.errors import ToolchatError
from toolchat.masking import Masker
from toolchat.providers import credentials, prices
from toolchat.providers.local.process import LocalServer

if TYPE_CHECKING:
    from toolchat.providers.transport import Transport


class Connection:
    def __init__(self, server: Server, config: Config, masker: Masker, *, at_launch: bool, key: str = "") -> None:
        self.server = server
        self.key = credentials.Key(key, "this run only") if key else credentials.Key()
        self._has_key = bool(key)
        self.workarounds: dict[str, Any] = {}
        self.on_progress: Callable[[str], None] = lambda text: None
        self.on_wait: Callable[[str], None] = lambda text: None
        self._config, self._masker, self._at_launch = config, masker, at_launch
        self._local: LocalServer | None = None
        self._opening: asyncio.Task[Transport] | None = None

    @property
    def profile(self) -> Profile:
        return replace(self.server.profile, **self.workarounds)

    @property
    def origin(self) -> str:
        profile = self.server.profile
        return f"{profile.api} {profile.base_url or self.server.name} {profile.model}"

    @property
    def lacks_key(self) -> bool:
        if self.server.profile.embedded or self.key.value:
            return False
        return bool(credentials.key_variable(self.server, self._config)) and self.server.name != GENERIC

    @property
    def key_advice(self) -> str:
        if self.server.profile.embedded:
            return "Restart toolchat."
        variable = credentials.key_variable(self.server, self._config)
        variables = " or ".join(filter(None, [variable, credentials.LAUNCH_KEY if self._at_launch else ""]))
        address = f"--profile {self.server.name}"
        if self.server.name == GENERIC or not variable:
            address += f" --base-url {self.server.profile.base_url}"
        remedy = f"set {variables}, or " if variables else ""
        return f"Key used: {self.key.source}. To give one, {remedy}run `toolchat auth set {address}`."

    async def transport(self) -> "Transport":
        """Cancelling a turn leaves a download running; a failed start is tried again."""
        if self._opening is None or (self._opening.done() and self._opening.exception()):
            self._opening = asyncio.create_task(self._open())
        return await asyncio.shield(self._opening)

    async def settle_model(self) -> None:
        """Where the profile names no model, take the server's only one."""
        if self.server.profile.model:
            return
        names = [model.name for model in await (await self.transport()).models()]
        if len(names) != 1:
            offered = ", ".join(names[:12]) or "none"
            raise ToolchatError(f"Choose a model with --model, or /model in the chat. The server has: {offered}.")
        self.server = replace(self.server, profile=for_model(self.server.profile, names[0]))

    async def find_key(self) -> None:
        if not (self._has_key or self.server.profile.embedded):  # An embedded server makes its own.
            find = partial(credentials.find_key, self.server, self._config, at_launch=self._at_launch)
            self.key, self._has_key = await asyncio.to_thread(find), True
        self._masker.add(self.key.value)

    async def forget_key(self) -> None:
        """After a refusal, so that a retry finds a key that was stored in the meantime."""
        if not self.server.profile.embedded:
            await self.close()
            self._opening, self._has_key = None, False

    async def _open(self) -> "Transport":
        profile = self.server.profile
        base_url = profile.base_url
        if profile.embedded:
            await self._close_local()
            self._local = LocalServer()
            self.key = credentials.Key(self._local.key, "made for this run")
            try:
                base_url = await self._local.start(profile, lambda text: self.on_progress(text))
            finally:
                self.on_progress("")
        else:
            await self.find_key()
        module = await asyncio.to_thread(import_module, "toolchat.providers.transport")
        await asyncio.to_thread(prices.context_window, profile)
        transport: Transport = module.Transport(base_url, self.key.value, lambda text: self.on_wait(text))
        return transport

    async def _close_local(self) -> None:
        if self._local:
            await self._local.close()

    async def close(self) -> None:
        if self._opening:
            self._opening.cancel()
            (opened,) = await asyncio.gather(self._opening, return_exceptions=True)
            if not isinstance(opened, BaseException):
                await opened.close()
        await self._close_local()
