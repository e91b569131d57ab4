import asyncio
import threading
from dataclasses import replace

import pytest

from tests.providers.support import FakeTransport, MemoryKeyring
from tests.support.environment import KEY
from tests.support.server import answer, refusal
from tests.support.waiting import until
from toolchat.config.profiles import BUILT_IN
from toolchat.config.schema import Config
from toolchat.config.server import ServerChoice, choose_server
from toolchat.core.errors import ToolchatError
from toolchat.core.events import Notice
from toolchat.core.status import ModelProgress
from toolchat.providers.connection import Connection, open_openai_transport
from toolchat.providers.credentials import Credentials, Key, Keyring

CONFIG = Config(profiles=BUILT_IN)
OWN_URL = "http://own.test/v1"


def choose(**choice):
    return choose_server(ServerChoice(**choice), CONFIG, {})


class Rig:
    """Makes connections whose transports reach nothing, unless it is given another factory."""

    def __init__(self, environment):
        self.environment = environment
        self.credentials = Credentials(CONFIG, environment, Keyring(MemoryKeyring()))
        self.events = []
        self.opened = []
        self.models = ["only"]

    async def open_fake(self, base_url, key, environment, on_wait, read_settings):
        self.opened.append(FakeTransport(base_url, key, self.models))
        return self.opened[-1]

    def connect(self, at_launch=False, key=None, open_transport=None, **choice):
        return Connection(
            choose(**choice),
            credentials=self.credentials,
            environment=self.environment,
            publish=self.events.append,
            open_transport=open_transport or self.open_fake,
            at_launch=at_launch,
            key=key,
        )

    def store_key(self, connection, value):
        self.credentials.store(self.credentials.key_slot(connection.server), value)


@pytest.fixture
def rig(environment):
    return Rig(environment)


async def test_the_transport_is_opened_once(rig):
    connection = rig.connect(base_url=OWN_URL)

    await asyncio.gather(connection.transport(), connection.transport())
    await connection.transport()

    assert len(rig.opened) == 1


async def test_the_server_of_the_launch_gets_the_launch_key(rig):
    transport = await rig.connect(at_launch=True, base_url=OWN_URL).transport()

    assert transport.key == KEY


async def test_another_server_does_not_get_the_launch_key(rig):
    transport = await rig.connect(at_launch=False, base_url=OWN_URL).transport()

    assert transport.key == ""


async def test_a_typed_key_wins_over_any_other(rig):
    connection = rig.connect(at_launch=True, key="typed", base_url=OWN_URL)

    await connection.find_key()

    assert connection.key == Key("typed", "this run only")


async def test_a_typed_key_is_masked(rig):
    await rig.connect(key="typed-key-0123456789", base_url=OWN_URL).find_key()

    assert rig.environment.masker.mask("typed-key-0123456789") == "[masked key]"


async def test_a_stored_key_is_masked(rig):
    connection = rig.connect(base_url=OWN_URL)
    rig.store_key(connection, "stored-key-0123456789")

    await connection.transport()

    assert rig.environment.masker.mask("stored-key-0123456789") == "[masked key]"


async def test_a_refused_key_gives_way_to_one_stored_meanwhile(rig):
    connection = rig.connect(key="refused", base_url=OWN_URL)
    first = await connection.transport()
    rig.store_key(connection, "stored")

    connection.reconsider_key(is_refused=True)
    second = await connection.transport()

    assert second.key == "stored"
    assert not first.is_closed  # Another request may still be using it.
    await connection.close()
    assert first.is_closed
    assert second.is_closed


async def test_a_borrowed_transport_stays_its_lenders(rig):
    lender = rig.connect(base_url=OWN_URL, model="one")
    borrower = lender.lend(choose(base_url=OWN_URL, model="two"))

    transport = await borrower.transport()
    borrower.add_workaround({"stream": False})
    await borrower.close()

    assert transport is await lender.transport()
    assert not transport.is_closed
    assert (lender.profile.model, lender.profile.stream) == ("one", True)
    assert borrower.profile.model == "two"


async def test_a_failed_start_is_tried_again(rig):
    failures = [ToolchatError("not yet")]

    async def open_at_second_try(*arguments):
        if failures:
            raise failures.pop()
        return await rig.open_fake(*arguments)

    connection = rig.connect(open_transport=open_at_second_try, base_url=OWN_URL)
    with pytest.raises(ToolchatError, match="not yet"):
        await connection.transport()

    assert await connection.transport() is rig.opened[0]


async def test_cancelling_a_turn_leaves_the_start_running(rig):
    starts = []
    may_finish = asyncio.Event()

    async def open_slowly(*arguments):
        starts.append(arguments)
        await may_finish.wait()
        return await rig.open_fake(*arguments)

    connection = rig.connect(open_transport=open_slowly, base_url=OWN_URL)
    turn = asyncio.create_task(connection.transport())
    await until(lambda: starts)
    turn.cancel()
    await asyncio.wait([turn])
    may_finish.set()

    await until(lambda: rig.opened)
    assert len(starts) == 1


async def test_closing_ends_a_start_that_is_under_way(rig):
    started = asyncio.Event()

    async def never_open(*_):
        started.set()
        await asyncio.Event().wait()

    connection = rig.connect(open_transport=never_open, base_url=OWN_URL)
    turn = asyncio.create_task(connection.transport())
    await started.wait()

    await connection.close()
    await asyncio.wait([turn])

    assert turn.cancelled()


async def test_the_servers_only_model_is_taken(rig):
    connection = rig.connect(base_url=OWN_URL)

    await connection.settle_model()

    assert connection.profile.model == "only"


async def test_a_chosen_model_needs_no_transport(rig):
    await rig.connect(base_url=OWN_URL, model="chosen").settle_model()

    assert rig.opened == []


@pytest.mark.parametrize(
    ("models", "offered"),
    [
        ([], "none"),
        (["a", "b"], "a, b"),
        (list("abcdefghijklmn"), "a, b, c, d, e, f, g, h, i, j, k, l"),
    ],
)
async def test_without_exactly_one_model_the_user_must_choose(rig, models, offered):
    rig.models = models

    with pytest.raises(ToolchatError) as raised:
        await rig.connect(base_url=OWN_URL).settle_model()

    assert str(raised.value).endswith(f"The server has: {offered}.")


def test_workarounds_add_up_in_the_profile(rig):
    connection = rig.connect(profile="openai")

    connection.add_workaround({"strict": False})
    connection.add_workaround({"files": False})

    assert not connection.profile.strict
    assert not connection.profile.files
    assert connection.server.profile.strict


def test_another_model_starts_without_workarounds(rig):
    connection = rig.connect(profile="openai")
    connection.add_workaround({"strict": False})

    connection.change_server(choose(profile="openai", model="other"))

    assert connection.workarounds == {}
    assert connection.profile.model == "other"


def test_the_dialect_follows_the_api(rig):
    connection = rig.connect(profile="openai")

    connection.change_server(choose(profile="openai", api="text"))

    assert connection.dialect.name == "text"


@pytest.mark.parametrize(
    ("choice", "origin"),
    [
        ({"base_url": OWN_URL, "model": "m"}, "chat http://own.test/v1 m"),
        ({"profile": "local", "model": "m"}, "chat local m"),
    ],
)
def test_the_origin_names_the_api_the_server_and_the_model(rig, choice, origin):
    assert rig.connect(**choice).origin == origin


@pytest.mark.parametrize(
    ("arguments", "lacks_key"),
    [
        ({"profile": "groq"}, True),
        ({"profile": "groq", "key": "typed"}, False),
        ({"profile": "ollama"}, False),
        ({"profile": "local"}, False),
        ({"base_url": "https://api.groq.com/openai/v1"}, False),
    ],
)
def test_only_a_known_provider_can_lack_a_key(rig, arguments, lacks_key):
    assert rig.connect(**arguments).lacks_key == lacks_key


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        ({"profile": "groq"}, "set GROQ_API_KEY, or run `toolchat auth set --profile groq`"),
        (
            {"profile": "groq", "at_launch": True},
            "set GROQ_API_KEY or TOOLCHAT_API_KEY, or run `toolchat auth set --profile groq`",
        ),
        (
            {"profile": "groq", "base_url": OWN_URL},
            f"run `toolchat auth set --profile groq --base-url {OWN_URL}`",
        ),
        (
            {"base_url": f"{OWN_URL}?key=abc"},
            f"run `toolchat auth set --profile generic --base-url {OWN_URL}`",
        ),
        (
            {"base_url": OWN_URL, "at_launch": True},
            "set TOOLCHAT_API_KEY, "
            f"or run `toolchat auth set --profile generic --base-url {OWN_URL}`",
        ),
    ],
)
def test_the_advice_names_each_way_to_give_a_key(rig, arguments, remedy):
    assert rig.connect(**arguments).key_advice == f"Key used: none. To give one, {remedy}."


def test_the_local_server_takes_no_key_from_the_user(rig):
    assert rig.connect(profile="local").key_advice == "Restart toolchat."


async def test_a_retry_is_published_as_a_warning(rig, server):
    server.play(refusal(429, "slow down", retry_after_ms="1"), answer("Hello"))
    connection = rig.connect(open_transport=open_openai_transport, base_url=server.url)

    transport = await connection.transport()
    async with transport.stream("/chat/completions", b"{}", {}):
        pass
    await connection.close()

    assert rig.events == [Notice("Rate limited; retry 1 of 3 in 0.0 s.", "warning")]


async def test_a_missing_extra_says_how_to_install_it(rig, monkeypatch):
    monkeypatch.setattr("toolchat.providers.local.process.find_spec", lambda name: None)

    with pytest.raises(ToolchatError, match=r"pip install '\.\[local\]'"):
        await rig.connect(profile="local").transport()

    assert rig.events == [ModelProgress(None)]


async def test_prices_load_off_the_loop_though_the_context_window_is_given(rig, monkeypatch):
    threads = []
    monkeypatch.setattr(
        "genai_prices.calc_price",
        lambda *_, **__: threads.append(threading.current_thread()),
    )
    connection = rig.connect(base_url=OWN_URL, model="has-its-own-window")
    profile = replace(connection.profile, prices="openai", context_window=1000)
    connection.change_server(replace(connection.server, profile=profile))

    await connection.transport()

    assert len(threads) == 1
    assert threads[0] is not threading.current_thread()
