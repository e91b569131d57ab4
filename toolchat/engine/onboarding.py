"""The steps of choosing a default server, apart from the dialogs that lead through them."""

import asyncio
import re
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import urlsplit

from toolchat.config.address import list_base_urls, read_api
from toolchat.config.profiles import GENERIC
from toolchat.config.saving import save_values
from toolchat.config.server import Server, ServerChoice
from toolchat.config.settings import Settings
from toolchat.core.errors import ToolchatError
from toolchat.engine.model import Model
from toolchat.engine.server_trial import KeyWantedError, try_connection, try_model
from toolchat.providers.connection import Connection
from toolchat.providers.credentials import Credentials, KeyringError, check_key
from toolchat.providers.discovery import find_running_servers
from toolchat.providers.local.catalog import LOCAL_MODELS
from toolchat.providers.transport import ModelInfo
from toolchat.util.urls import trim_base_url

__all__ = ["LOCAL_MODELS", "KeyWantedError", "ModelInfo", "Onboarding", "WorkingServer"]


@dataclass(frozen=True, kw_only=True)
class WorkingServer:
    """A server that has been tried, and has let the user in."""

    choice: ServerChoice
    usual_model: str
    """This is the profile's model, if it names one."""
    models: list[ModelInfo]
    """This is empty if the server keeps no list."""
    typed_key: str | None = field(repr=False)


class Onboarding:
    """Nothing is switched, stored or saved until `use` and `save_default`."""

    def __init__(self, model: Model, settings: Settings, credentials: Credentials) -> None:
        self._model = model
        self._settings = settings
        self._credentials = credentials

    async def find_running_servers(self) -> list[str]:
        """Name the profiles whose servers are running on this machine."""
        return await find_running_servers(
            self._settings.config, self._settings.environment.variables
        )

    def read_address(self, address: str) -> list[ServerChoice]:
        """Return what a typed address may mean, the likeliest first, or raise ConfigError."""
        choices = [self._choose_base_url(base_url) for base_url in list_base_urls(address)]
        return [replace(choice, api=read_api(address)) for choice in choices]

    def _choose_base_url(self, base_url: str) -> ServerChoice:
        # A profile knows what its server supports.
        for name, profile in self._settings.config.profiles.items():
            if trim_base_url(profile.base_url) == base_url:
                return ServerChoice(profile=name, base_url=base_url)
        return ServerChoice(profile=GENERIC, base_url=base_url)

    async def try_server(
        self,
        choices: Sequence[ServerChoice],
        typed_key: str | None = None,
    ) -> WorkingServer:
        """Return the first choice that works. Raise KeyWantedError, or else the first failure."""
        if typed_key is not None:
            typed_key = check_key(typed_key.strip(), "the prompt")
        failures = []
        for choice in choices:
            try:
                return await self._try_choice(choice, typed_key)
            except ToolchatError as error:
                failures.append(error)

        refusals = [error for error in failures if isinstance(error, KeyWantedError)]
        raise (refusals or failures)[0]

    async def _try_choice(self, choice: ServerChoice, typed_key: str | None) -> WorkingServer:
        async with self._trying(choice, typed_key) as connection:
            models = await try_connection(connection)
        return WorkingServer(
            choice=choice,
            usual_model=connection.profile.model,
            models=models,
            typed_key=typed_key,
        )

    async def try_model(self, working: WorkingServer, model_name: str) -> str:
        """Return a name that no list vouches for, once the server has accepted it."""
        if not model_name:
            raise ToolchatError("Type the name of a model.")
        choice = replace(working.choice, model=model_name)
        async with self._trying(choice, working.typed_key) as connection:
            await try_model(connection)
        return model_name

    @asynccontextmanager
    async def _trying(self, choice: ServerChoice, key: str | None) -> AsyncIterator[Connection]:
        connection = self._model.connect_apart(choice, key)
        mask = self._settings.environment.masker.mask  # A refusal may repeat the key.
        try:
            # The user can paste a key instead, so a stuck keyring must not hold the question up.
            await connection.find_key(may_wait=False)
            yield connection
        except KeyWantedError as error:
            raise KeyWantedError(mask(str(error))) from None
        except ToolchatError as error:
            raise ToolchatError(mask(str(error))) from None
        finally:
            await connection.close()

    async def use(self, working: WorkingServer, model_name: str) -> str | None:
        """Switch to a server and store its typed key. Return a warning if that cannot be stored."""
        await self._model.switch(replace(working.choice, model=model_name), working.typed_key)
        if working.typed_key is None:
            return None

        server = self._model.connection.server
        slot = self._credentials.key_slot(replace(server, name=self._name_profile(server)))
        try:
            await asyncio.to_thread(self._credentials.store, slot, working.typed_key)
        except KeyringError as error:
            return f"The key works until you quit, but is not stored. {error}"
        return None

    async def save_default(self) -> Path:
        """Make the server in use the default once it has started, and return the config file."""
        choice = self._model.choice
        connection = self._model.connection
        await connection.transport()

        server = connection.server
        name = self._name_profile(server)
        changes: dict[tuple[str, ...], str] = {("profile",): name}
        if server.name == GENERIC:
            changes["profiles", name, "base_url"] = server.profile.base_url
        if choice.api is not None:
            changes["profiles", name, "api"] = choice.api
        changes["profiles", name, "model"] = server.profile.model

        config_file = self._settings.environment.folders.config_file
        await asyncio.to_thread(save_values, config_file, changes)
        self._model.default_choice = choice
        self._model.saved_profiles[server.address] = name
        return config_file

    def _name_profile(self, server: Server) -> str:
        """An address gets a profile of its own, or its model would go to every other address."""
        if server.name != GENERIC:
            return server.name
        host = re.sub(r"\W+", "-", urlsplit(server.profile.base_url).netloc).strip("-")
        name = host
        number = 1
        while name in self._settings.config.profiles:
            number += 1
            name = f"{host}-{number}"
        return name
