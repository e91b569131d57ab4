"""The servers that an experiment sends to. The user chooses each, and a session never does."""

import asyncio
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from toolchat.config.server import Server, ServerChoice
from toolchat.dialects import dialect_for
from toolchat.dialects.base import Dialect
from toolchat.engine.model import Model
from toolchat.engine.own_request import require_api_at_host
from toolchat.engine.trials import TrialSender
from toolchat.providers.transport import ModelInfo


@dataclass(frozen=True, eq=False)
class Destination:
    choice: ServerChoice
    """This leads a conversation to the same server."""
    sender: TrialSender

    @property
    def server(self) -> Server:
        return self.sender.server

    @property
    def place(self) -> str:
        """A profile's name alone would not show that it has been given another address."""
        host = urlsplit(self.server.profile.base_url).netloc
        if self.server.profile.embedded:
            return "the local model"
        return host if host == self.server.place else f"{self.server.place} ({host})"

    def find_other_api(self, dialect: Dialect) -> str | None:
        """Name the API that the profile is set up for, unless that is a request's own."""
        own = dialect_for(self.server.profile).native.name
        return None if own == dialect.native.name else own


class Destinations:
    """Keeps one sender for each server. Close it when done."""

    def __init__(self, model: Model) -> None:
        """Raise ConfigError if the conversation has no server, which would be the `home`."""
        self._model = model
        self.home = Destination(model.choice, model.open_trials())
        self._by_address = {self.home.server.address: self.home}

    def find(self, choice: ServerChoice, dialect: Dialect) -> Destination:
        """Raise ConfigError if there is no such server, or if it lacks the API."""
        found = Destination(choice, self._model.open_trials(choice))
        require_api_at_host(dialect, found.server.profile)
        return self._by_address.setdefault(found.server.address, found)

    def find_for_model(self, destination: Destination, name: str, dialect: Dialect) -> Destination:
        """Each local model has a server of its own. Any other server has all its models."""
        if not destination.server.profile.embedded:
            return destination
        return self.find(replace(destination.choice, model=name), dialect)

    async def list_models(self, destination: Destination) -> list[ModelInfo]:
        connection = self._model.connect_apart(destination.choice, key=None)
        try:
            transport = await connection.transport()
            return await transport.list_models()
        finally:
            await connection.close()

    async def close(self) -> None:
        await asyncio.gather(*(each.sender.close() for each in self._by_address.values()))
