"""The steps of choosing a first server, apart from the dialogs that lead through them."""

import asyncio
from pathlib import Path

from toolchat.config.files import save_default_server
from toolchat.config.server import ServerChoice
from toolchat.config.settings import Settings
from toolchat.core.errors import ToolchatError
from toolchat.engine.model import Model
from toolchat.providers.connection import Connection
from toolchat.providers.credentials import READ_SECONDS, Credentials, KeyringError, check_key
from toolchat.providers.discovery import find_running_servers
from toolchat.providers.local.catalog import LOCAL_MODELS

__all__ = ["LOCAL_MODELS", "Onboarding"]


class Onboarding:
    """One run through the setup. In between, the user's choice goes to `Model.switch`."""

    def __init__(self, model: Model, settings: Settings, credentials: Credentials) -> None:
        self._model = model
        self._settings = settings
        self._credentials = credentials
        self._initial_connection: Connection | None = None
        if model.server is not None:
            self._initial_connection = model.connection

    async def find_running_servers(self) -> list[str]:
        """Name the profiles whose servers are running on this machine."""
        return await find_running_servers(self._settings.config)

    async def use_key(self, profile_name: str, typed_key: str) -> str | None:
        """Switch to a provider and store its key. Return a warning if it cannot be stored."""
        key = check_key(typed_key.strip(), "the prompt")
        await self._model.switch(ServerChoice(profile=profile_name), key)
        slot = self._credentials.key_slot(self._model.connection.server)
        try:
            await asyncio.to_thread(self._credentials.store, slot, key, READ_SECONDS)
        except KeyringError as error:
            return f"The key works until you quit, but is not stored. {error}"
        return None

    async def save_default(self) -> Path | None:
        """Make a newly chosen server the default once it has started, and return the config file.

        Nothing is saved if no new server was chosen, or if it does not start.
        """
        if self._model.server is None or self._model.connection is self._initial_connection:
            return None
        connection = self._model.connection
        try:
            await connection.transport()
        except ToolchatError:  # Whoever connects after the switch reports this.
            return None

        profile_name = connection.server.name
        model_name: str | None = connection.profile.model
        if model_name == self._settings.config.profiles[profile_name].model:
            model_name = None
        config_file = self._settings.environment.folders.config_file
        await asyncio.to_thread(save_default_server, config_file, profile_name, model_name)
        return config_file
