"""The model of one conversation, which the user can change between turns."""

import asyncio
from dataclasses import replace
from typing import TYPE_CHECKING

from toolchat.config.schema import Api, Profile
from toolchat.config.server import NO_SERVER, Server, ServerChoice
from toolchat.config.set_fields import add_to_extra_body
from toolchat.config.settings import Settings
from toolchat.core.broadcast import Subscriber
from toolchat.core.errors import ConfigError
from toolchat.core.status import SettingsChanged
from toolchat.engine.own_request import OwnRequest
from toolchat.providers import prices
from toolchat.providers.connection import Connection
from toolchat.providers.credentials import LAUNCH_KEY_VARIABLE, Credentials
from toolchat.providers.transport import ModelInfo, TransportFactory

if TYPE_CHECKING:
    from toolchat.engine.trials import TrialSender

_NO_ADDRESS = ""


class Model:
    """Starts as the launch chose it, which may be no model at all."""

    def __init__(
        self,
        settings: Settings,
        credentials: Credentials,
        open_transport: TransportFactory,
        publish: Subscriber,
    ) -> None:
        self.default_choice = ServerChoice()
        """This leads to the server of a start with no options, even one that was saved just now."""
        self.saved_profiles: dict[str, str] = {}
        """These are the profiles that were saved since the launch, by their servers' addresses."""
        self._settings = settings
        self._credentials = credentials
        self._open_transport = open_transport
        self._publish = publish
        self._choice = settings.options.server_choice
        self._own_request: OwnRequest | None = None
        # These gave way to a request's model, and come back in a session that has no request.
        self._set_aside_by_address: dict[str, str] = {}
        self._first_address: str | None = None
        # The keyring may not have taken these, and they must outlast a visit to another server.
        self._typed_keys_by_address: dict[str, str] = {}
        self._models_by_address: dict[str, list[ModelInfo]] = {}
        self._connection: Connection | None = None
        if settings.server is not None:
            self._connection = self._connect(settings.server, key=None)

    @property
    def choice(self) -> ServerChoice:
        """This is what the user has asked for so far. Change a field of it, and `switch`."""
        return self._choice

    @property
    def follows_request(self) -> bool:
        """A request of the user's own has the API, and the model unless the choice has one."""
        return self._own_request is not None

    @property
    def lasting_choice(self) -> ServerChoice:
        """This leads a later start to the same server, and to the key that is stored for it."""
        choice = self._choice
        if choice.effort == "" and not (self.follows_request or self._does_profile_set_effort()):
            choice = replace(choice, effort=None)
        if self.server is None or self.server.address not in self.saved_profiles:
            return choice
        return replace(choice, profile=self.saved_profiles[self.server.address])

    def _does_profile_set_effort(self) -> bool:
        server = self._settings.choose_server(replace(self._choice, effort=None))
        return server is not None and bool(server.profile.reasoning_effort)

    @property
    def withheld_key_variable(self) -> str | None:
        """This variable has the key of the launch's server, if another server is in use now."""
        if self.server is None or self.server.address == self._first_address:
            return None
        is_set = bool(self._settings.environment.variables.get(LAUNCH_KEY_VARIABLE))
        return LAUNCH_KEY_VARIABLE if is_set else None

    @property
    def gets_launch_key(self) -> bool:
        """The launch has a key, and the server in use is the one that it goes to."""
        is_set = bool(self._settings.environment.variables.get(LAUNCH_KEY_VARIABLE))
        return is_set and self.withheld_key_variable is None

    @property
    def server(self) -> Server | None:
        if self._connection is None:
            return None
        return self._connection.server

    @property
    def profile(self) -> Profile:
        """Requests follow this profile. With no server, it is what any server would accept."""
        if self._connection is None:
            return Profile()
        return self._connection.profile

    @property
    def connection(self) -> Connection:
        """The engine sends requests through this. With no server, asking raises ConfigError."""
        if self._connection is None:
            raise ConfigError(NO_SERVER)
        return self._connection

    @property
    def missing_key_warning(self) -> str | None:
        """Once the model has been connected, this says whether its provider's key is missing."""
        if self._connection is None or not self._connection.lacks_key:
            return None
        return f"{self._connection.server.name} needs a key. {self._connection.key_advice}"

    async def switch(self, choice: ServerChoice, key: str | None = None) -> None:
        """Change the server, model, API, effort or fields. `key` is one that was just typed."""
        previous = self._connection
        if previous is None:  # The launch's fields have been waiting for a server.
            choice = replace(choice, set_fields=choice.set_fields or self._choice.set_fields)
        server = self._choose_server(choice)
        if self._own_request is not None:
            server = self._fit_to_request(server, choice, self._own_request)
        self._choice = choice

        if previous is not None and previous.server.address == server.address and not key:
            previous.change_server(server)
        else:
            self._connection = self._connect(server, key)
        self._publish(SettingsChanged())
        if previous is not None and previous is not self._connection:
            await previous.close()

    async def follow(self, own_request: OwnRequest | None) -> None:
        """Take the API and the model from this request, or with None from the profile again."""
        if own_request is None and self._own_request is None:
            return
        self._own_request = own_request
        options = self._settings.options
        # TOOLCHAT_MODEL is a standing default, like the profile's model.
        if "model" in options.from_variables and self._choice.model in (None, options.model):
            self._choice = replace(self._choice, model=None if own_request else options.model)
        if self.server is None:
            return
        choice = self._choice
        if own_request is None and not choice.model:
            choice = replace(
                choice, model=self._set_aside_by_address.pop(self.server.address, None)
            )
        await self.switch(choice)

    async def drop_choices(self, *, keep_model: bool) -> None:
        """Leave the model, the effort and the fields to the request that is followed."""
        if self.server is None:
            return
        choice = replace(self._choice, effort=None, set_fields=())
        if choice.model and not keep_model and not self.profile.embedded:
            self._set_aside_by_address[self.server.address] = choice.model
            choice = replace(choice, model=None)
        await self.switch(choice)

    async def restore(self, settings: Settings, credentials: Credentials) -> None:
        """Go to the server of a resumed session, which does not count as the launch's."""
        self._settings = settings
        self._credentials = credentials
        if settings.server is None:
            return
        if self._first_address is None:
            self._first_address = _NO_ADDRESS
        await self.switch(settings.options.server_choice)

    def connect_apart(self, choice: ServerChoice, key: str | None) -> Connection:
        """Make a connection that changes nothing here and tells nobody. The caller closes it."""
        server = self._choose_server(choice)
        return self._make_connection(server, key, publish=lambda _event: None)

    def open_trials(self, choice: ServerChoice | None = None) -> "TrialSender":
        """Prepare to send bodies to this server or the chosen one, or raise ConfigError."""
        from toolchat.engine.trials import TrialSender

        chosen = choice or self._choice
        server = self._choose_server(chosen) if choice else self.connection.server
        borrowed = None
        # A second copy of the local model would take as much memory again.
        if server.profile.embedded and self.server and self.server.address == server.address:
            borrowed = self._connection

        def connect(api: Api) -> Connection:
            return self.connect_apart(replace(chosen, api=api), key=None)

        return TrialSender(server, self._settings.environment.masker, connect, borrowed)

    @property
    def awaits_key(self) -> bool:
        return self._connection is not None and self._connection.awaits_key

    async def find_key(self, *, may_wait: bool = True) -> None:
        """Look up the server's key, if there is a server, so that it is masked from now on."""
        if self._connection is not None:
            await self._connection.find_key(may_wait=may_wait)

    async def connect(self) -> None:
        """Do what the first request would wait for, such as starting the local model."""
        await self.connection.transport()

    async def settle(self) -> None:
        """If the profile names no model, take the server's only one or raise ToolchatError."""
        if not self.follows_request:
            await self.connection.settle_model()

    async def list_models(self) -> list[ModelInfo]:
        connection = self.connection
        transport = await connection.transport()
        models = await transport.list_models()
        self._models_by_address[connection.server.address] = models
        return models

    @property
    def listed_models(self) -> list[ModelInfo]:
        """This is what `list_models` last gave for this server, if it has been called."""
        if self.server is None:
            return []
        return self._models_by_address.get(self.server.address, [])

    async def read_context_window(self) -> int | None:
        """Return how many tokens the model can read, if that is known."""
        return await asyncio.to_thread(prices.context_window, self.profile)

    async def close(self) -> None:
        if self._connection is not None:
            await self._connection.close()

    def _choose_server(self, choice: ServerChoice) -> Server:
        server = self._settings.choose_server(choice)
        if server is None:
            raise ConfigError(NO_SERVER)
        return server

    def _fit_to_request(self, server: Server, choice: ServerChoice, own: OwnRequest) -> Server:
        """Return the same server, with a profile that says only what the request will have."""
        # The local model's name is a file to load or download, which no request may choose.
        model = choice.model if server.profile.embedded else choice.model or own.parsed.model
        fitted = self._choose_server(replace(choice, model=model, api=own.dialect.name))
        profile = replace(
            fitted.profile,
            extra_body=add_to_extra_body({}, choice.set_fields),
            reasoning_effort=own.parsed.effort if choice.effort is None else choice.effort,
            stream=own.parsed.stream and not self._settings.options.no_stream,
            parallel=None,
            strict=False,
        )
        return replace(fitted, profile=profile, choice=choice)

    def _connect(self, server: Server, key: str | None) -> Connection:
        if self._first_address is None:
            self._first_address = server.address
        if key:
            self._typed_keys_by_address[server.address] = key
        return self._make_connection(server, key, self._publish)

    def _make_connection(self, server: Server, key: str | None, publish: Subscriber) -> Connection:
        return Connection(
            server,
            credentials=self._credentials,
            environment=self._settings.environment,
            publish=publish,
            open_transport=self._open_transport,
            at_launch=server.address == self._first_address,
            key=key or self._typed_keys_by_address.get(server.address),
        )
