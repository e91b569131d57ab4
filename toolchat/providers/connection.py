"""One server, made ready in the background: its key, its transport, and what it has refused."""

import asyncio
import shlex
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

from toolchat.config.headers import expand_headers, mask_secrets
from toolchat.config.profiles import GENERIC
from toolchat.config.schema import Profile
from toolchat.config.server import Server
from toolchat.core.errors import ToolchatError
from toolchat.core.events import Event, Notice
from toolchat.core.status import ModelProgress
from toolchat.dialects import dialect_for
from toolchat.dialects.base import Dialect
from toolchat.providers import prices
from toolchat.providers.credentials import LAUNCH_KEY_VARIABLE, Credentials, Key
from toolchat.providers.key_lookup import KeyLookup
from toolchat.providers.refusal import RefusalError
from toolchat.providers.transport import RequestSettings, Transport, TransportFactory
from toolchat.util.environment import Environment
from toolchat.util.masking import is_secret_name
from toolchat.util.urls import split_query

if TYPE_CHECKING:
    from toolchat.providers.local.process import LocalServer

MAX_MODELS_NAMED = 12
_TYPED = "this run only"


async def open_openai_transport(
    base_url: str,
    key: str,
    environment: Environment,
    on_wait: Callable[[str], None],
    read_settings: Callable[[], RequestSettings] = RequestSettings,
) -> Transport:
    """Make a transport that speaks HTTP. This is the default `TransportFactory`."""
    await asyncio.to_thread(import_module, "toolchat.providers.openai_transport")
    from toolchat.providers.openai_transport import OpenAITransport
    from toolchat.util.network.certificates import load_certificates

    variables = environment.variables
    certificates = await asyncio.to_thread(load_certificates, variables)
    return OpenAITransport(base_url, key, variables, on_wait, read_settings, certificates)


class Connection:
    """All that a conversation holds of one server. Nothing is opened until it is needed."""

    def __init__(
        self,
        server: Server,
        *,
        credentials: Credentials,
        environment: Environment,
        publish: Callable[[Event], None],
        open_transport: TransportFactory,
        at_launch: bool,
        key: str | None = None,
        lender: "Connection | None" = None,
    ) -> None:
        """Prepare a connection.

        `publish` is given a Notice for each wait, and the local model's ModelProgress.
        `at_launch` says that toolchat was launched with this server, which may therefore have
        TOOLCHAT_API_KEY. `key` is one that the user has just typed, and wins over any other.
        With a `lender`, this connection uses that one's transport, and never closes it.
        """
        self._server = server
        self._credentials = credentials
        self._environment = environment
        self._publish = publish
        self._open_transport = open_transport
        self._at_launch = at_launch
        self._lender = lender

        self._key = Key(key, _TYPED) if key else Key()
        self._is_key_settled = bool(key)
        self._key_lookup: KeyLookup | None = None
        environment.masker.add(self._key.value)
        mask_secrets(server.profile, environment)
        self._workarounds: dict[str, Any] = {}
        self._local_server: LocalServer | None = None
        self._opening: asyncio.Task[Transport] | None = None
        self._retired: list[asyncio.Task[Transport]] = []
        """These transports have an earlier key. Other requests may still be using them."""

    @property
    def server(self) -> Server:
        return self._server

    @property
    def profile(self) -> Profile:
        """This is the server's profile with the workarounds applied."""
        return replace(self._server.profile, **self._workarounds)

    @property
    def dialect(self) -> Dialect:
        return dialect_for(self._server.profile)

    @property
    def origin(self) -> str:
        return self._server.origin

    @property
    def workarounds(self) -> Mapping[str, Any]:
        """These fields of the profile have been changed, to leave out what the server refused."""
        return self._workarounds

    @property
    def key(self) -> Key:
        """The key is empty until `find_key` or `transport` has been awaited."""
        return self._key

    @property
    def awaits_key(self) -> bool:
        """A wait for the keyring was stopped, so the key that it holds cannot be masked yet."""
        if self._is_key_settled or self._key_lookup is None:
            return False
        return self._expects_key and not self._key_lookup.is_done

    @property
    def lacks_key(self) -> bool:
        """The server is a provider that is known to need a key, and none has been found."""
        if self._is_embedded or self._key.value or self._server.name == GENERIC:
            return False
        if self._key_headers:
            return False
        return self._credentials.key_variable(self._server) is not None

    @property
    def key_advice(self) -> str:
        """These sentences say which key was used, and how to give another."""
        if self._is_embedded:
            return "Restart toolchat."
        provider_variable = self._credentials.key_variable(self._server)

        command = f"toolchat auth set --profile {self._server.name}"
        if self._server.name == GENERIC or provider_variable is None:
            # A key is stored by its origin, and the query may hold a secret.
            address, _ = split_query(self._server.profile.base_url)
            command += f" --base-url {shlex.quote(address)}"

        variables = []
        if provider_variable is not None:
            variables.append(provider_variable)
        if self._at_launch:
            variables.append(LAUNCH_KEY_VARIABLE)

        remedy = f"run `{command}`"
        if variables:
            remedy = f"set {' or '.join(variables)}, or {remedy}"
        advice = f"Key used: {self._key.source}. To give one, {remedy}."
        if self._key_headers:
            return f"Check the profile's header {' and '.join(self._key_headers)}. {advice}"
        return advice

    @property
    def _key_headers(self) -> list[str]:
        headers = self._server.profile.headers
        return [name for name, value in headers.items() if value and is_secret_name(name)]

    def add_workaround(self, changes: Mapping[str, Any]) -> None:
        """Change these fields of the profile for every later request."""
        self._workarounds = {**self._workarounds, **changes}

    def change_server(self, server: Server) -> None:
        """Take another model, API or effort. The server must have the same `address`."""
        self._server = server
        self._workarounds = {}

    def lend(self, server: Server) -> "Connection":
        """Make a connection on this one's transport. The server must have the same `address`."""
        return Connection(
            server,
            credentials=self._credentials,
            environment=self._environment,
            publish=self._publish,
            open_transport=self._open_transport,
            at_launch=self._at_launch,
            lender=self,
        )

    async def transport(self) -> Transport:
        """Return the transport, once it is open. A start that has failed is tried again."""
        if self._lender is not None:
            return await self._lender.transport()
        if self._opening is None or _has_failed(self._opening):
            self._opening = asyncio.create_task(self._open())
        # Cancelling a turn must leave a download running.
        return await asyncio.shield(self._opening)

    async def settle_model(self) -> None:
        """If the profile names no model, take the server's only one or raise ToolchatError."""
        if self._server.profile.model:
            return
        names = await self._list_model_names()
        if len(names) != 1:
            offered = ", ".join(names[:MAX_MODELS_NAMED]) or "none"
            raise ToolchatError(
                f"Choose a model with --model, or /model in the chat. The server has: {offered}."
            )
        self._server = self._server.with_model(names[0])

    async def find_key(self, *, may_wait: bool = True) -> None:
        """Look the key up unless that has been done, and have it masked from now on.

        `may_wait` allows waiting for a keyring to be unlocked.
        """
        # An embedded server makes its own.
        if not self._is_key_settled and not self._is_embedded:
            await self._look_up_key(is_needed=may_wait and self._expects_key)
        self._environment.masker.add(self._key.value)

    async def wait_for_late_key(self) -> bool:
        """Wait for a keyring that was passed over, and tell whether there is now a key to try."""
        if self._key_lookup is None:
            return False
        refused_key = self._key
        await self._look_up_key(is_needed=True)
        if self._key.value == refused_key.value:
            return False
        self._retire_transport()
        return True

    def reconsider_key(self, *, is_refused: bool) -> None:
        """Have the next request look for a key that was stored meanwhile, or else keep this one.

        A key that the user has typed gives way only if the server has refused the key itself.
        """
        if self._is_embedded or (self._key.source == _TYPED and not is_refused):
            return
        self._is_key_settled = False
        self._retire_transport()

    async def close(self) -> None:
        """Close every transport, even one that is still opening, and end the local server."""
        openings = [*self._retired, *filter(None, [self._opening])]
        self._retired = []
        for opening in openings:
            opening.cancel()
        # A failure to open has been raised to whoever waited for the transport.
        for opened in await asyncio.gather(*openings, return_exceptions=True):
            if not isinstance(opened, BaseException):
                await opened.close()
        await self._close_local_server()

    def _retire_transport(self) -> None:
        if self._opening is not None:
            self._retired.append(self._opening)
        self._opening = None

    @property
    def _is_embedded(self) -> bool:
        return self._server.profile.embedded

    @property
    def _expects_key(self) -> bool:
        """A local server seldom needs a key, so it is tried before a locked keyring is awaited."""
        return self.lacks_key or self._server.profile.base_url.startswith("https:")

    async def _look_up_key(self, *, is_needed: bool) -> None:
        if self._key_lookup is None:
            self._key_lookup = KeyLookup(
                partial(self._credentials.find_key, self._server, at_launch=self._at_launch),
                self._environment.masker,
                self._publish,
            )
        found = await self._key_lookup.wait(outlast_prompt=is_needed)
        if found is None:
            found = Key(source="none, and the system keyring has not answered")
        else:
            self._key_lookup = None
        # A keyring that has been locked since does not cost the key that it once gave.
        if found.value or not self._key.value:
            self._key = found
        self._is_key_settled = True

    async def _list_model_names(self) -> list[str]:
        transport = await self.transport()
        try:
            return [model.name for model in await transport.list_models()]
        except RefusalError as refusal:
            if refusal.is_access_denied and await self.wait_for_late_key():
                return await self._list_model_names()
            if refusal.is_key_refused and not refusal.route_remedy:
                raise ToolchatError(f"{refusal} {self.key_advice}") from None
            raise

    async def _open(self) -> Transport:
        self._read_settings()  # A mistake in them is the config's, and no failure of a reply.
        profile = self._server.profile
        if profile.embedded:
            base_url = await self._start_local_server(profile)
        else:
            base_url = profile.base_url
            await self.find_key()
        await asyncio.to_thread(prices.load, profile)
        return await self._open_transport(
            base_url,
            self._key.value,
            self._environment,
            self._report_wait,
            self._read_settings,
        )

    def _read_settings(self) -> RequestSettings:
        """Raise ConfigError if a header's variable is not set."""
        profile = self.profile
        return RequestSettings(
            profile_name=self._server.name,
            timeout=profile.timeout,
            api_headers=self.dialect.write_headers(profile),
            key_header=self.dialect.key_header,
            own_headers=expand_headers(profile.headers, self._environment.variables),
        )

    async def _start_local_server(self, profile: Profile) -> str:
        from toolchat.providers.local.process import LocalServer

        await self._close_local_server()
        self._local_server = LocalServer(self._environment)
        self._key = Key(self._local_server.key, "made for this run")
        try:
            return await self._local_server.start(profile, self._report_progress)
        finally:
            self._publish(ModelProgress(None))

    async def _close_local_server(self) -> None:
        if self._local_server is not None:
            await self._local_server.close()

    def _report_wait(self, text: str) -> None:
        self._publish(Notice(text, "warning"))

    def _report_progress(self, text: str) -> None:
        self._publish(ModelProgress(text))


def _has_failed(task: asyncio.Task[Transport]) -> bool:
    return task.done() and task.exception() is not None
