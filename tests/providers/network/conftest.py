from contextlib import ExitStack, aclosing, asynccontextmanager, closing

import pytest
import trustme

from tests.support.environment import KEY, make_environment
from tests.support.network import Proxy, Site, resolve_only_loopback
from toolchat.core.errors import ToolchatError
from toolchat.providers.connection import open_openai_transport
from toolchat.providers.refusal import RefusalError
from toolchat.providers.transport import RequestSettings


@pytest.fixture(autouse=True)
def no_other_hosts(monkeypatch):
    resolve_only_loopback(monkeypatch)


@pytest.fixture
def make_site():
    with ExitStack() as stack:
        yield lambda certificate=None: stack.enter_context(closing(Site(certificate)))


@pytest.fixture
def site(make_site):
    return make_site()


@pytest.fixture
def proxy(site):
    with closing(Proxy(site)) as made:
        yield made


@pytest.fixture(scope="session")
def authority():
    return trustme.CA()


@pytest.fixture
def authority_file(authority, tmp_path):
    path = tmp_path / "authority.pem"
    authority.cert_pem.write_to_path(path)
    return str(path)


class Client:
    """Uses a real transport, with the variables and settings that a test has given it."""

    def __init__(self, home):
        self.environment = make_environment(home)
        self.variables = self.environment.variables
        self.variables.pop("SSL_CERT_FILE", None)
        self.variables.pop("SSL_CERT_DIR", None)
        self.settings = RequestSettings()
        self.notices = []

    @asynccontextmanager
    async def connect(self, base_url):
        transport = await open_openai_transport(
            base_url, KEY, self.environment, self.notices.append, lambda: self.settings
        )
        try:
            yield transport
        finally:
            await transport.close()

    async def send(self, base_url, path="/chat/completions"):
        async with (
            self.connect(base_url) as transport,
            transport.stream(path, b"{}", {}) as chunks,
            aclosing(chunks),
        ):
            return b"".join([chunk async for chunk in chunks]).decode()

    async def fail(self, base_url, path="/chat/completions"):
        """Return what the user is told of a request that must fail."""
        with pytest.raises(ToolchatError) as raised:
            await self.send(base_url, path)
        if isinstance(raised.value, RefusalError):
            return raised.value.explain(url=base_url, model="mock", key_advice="Give a key.")
        return str(raised.value)

    async def list_names(self, base_url):
        async with self.connect(base_url) as transport:
            return [model.name for model in await transport.list_models()]


@pytest.fixture
def client(tmp_path):
    return Client(tmp_path)
