"""Configuration, profiles and where keys go."""

import threading

import keyring
import pytest

from tests.support.world import KEY
from toolchat.config.reading import read_config, read_mcp_file, remember_choice
from toolchat.config.settings import Options, choose_server
from toolchat.errors import ConfigError
from toolchat.providers import credentials

CLEAN = 'profile = "work"\n[limits]\ncalls = 3\n[profiles.work]\nextends = "openai"\nbase_url = "http://work.test/v1"\n'


def server(**options):
    return choose_server(Options(**options), read_config())


def key(**options):
    return credentials.find_key(server(**options), read_config(), at_launch=False).value


def test_a_config_reads_the_same_however_it_was_saved(home):
    home.configure(CLEAN)
    clean = read_config()
    home.configure(("\ufeff\n" + CLEAN.replace(" = ", "\t=  ").replace("\n", "  \r\n\r\n")).encode())
    assert read_config() == clean and clean.limits.calls == 3 and server().profile.strict


@pytest.mark.parametrize(
    ("text", "told"),
    [
        (CLEAN.replace("calls", "cals"), "line 3: limits.cals: unknown key"),
        (CLEAN.replace("3", "0"), "at least 1"),
        (CLEAN + 'api = "grpc"', "line 7: profiles.work.api"),
        (CLEAN + '[profiles.work.models."a*"]\nstrikt = true', "line 8"),
        (CLEAN + "oops", "not valid TOML"),
        (CLEAN.encode("utf-16"), "line 1: this is not UTF-8"),
    ],
)
def test_a_mistake_is_named_with_its_line(home, text, told):
    home.configure(text)
    with pytest.raises(ConfigError, match=told):
        read_config()


def test_a_mistake_in_an_mcp_file_is_named_with_its_line(home):
    with pytest.raises(ConfigError, match=r"line 3: mcpServers\.a\.args"):
        read_mcp_file(home.write("mcp.json", '{"mcpServers": {\n"a": {"command": "x",\n"args": "one"}}}'))


def test_features_follow_the_model(home):
    features = [server(profile="openai", model=name).profile for name in ("gpt-4.1-nano", "gpt-5.4-nano", "gpt-6-sol")]
    assert [(p.parallel, p.namespaces, p.tool_search) for p in features] == [
        (False, False, False),
        (None, True, False),
        (None, True, True),
    ]


def test_a_first_start_uses_a_key_that_it_finds(home, monkeypatch):
    assert server() is None
    monkeypatch.setenv("GROQ_API_KEY", "groq")
    assert server().name == "groq"
    home.configure("# mine\n[limits]\ncalls = 3\n")
    remember_choice("ollama", "tiny")
    assert (server().name, server().profile.model, read_config().limits.calls) == ("ollama", "tiny", 3)


def test_a_key_goes_only_to_its_own_origin(home, monkeypatch):
    stored = {}
    monkeypatch.setattr(keyring, "get_password", lambda service, account: stored.get(account))
    monkeypatch.setattr(keyring, "set_password", lambda service, account, value: stored.update({account: value}))
    monkeypatch.setenv("OPENAI_API_KEY", "openai")
    home.configure(CLEAN)
    credentials.key_slot(server(profile="groq"), read_config()).write("groq")
    assert [key(profile="openai"), key(profile="groq"), key(profile="work")] == ["openai", "groq", ""]
    assert [key(profile=name, base_url="http://api.openai.com/v1") for name in ("openai", "groq")] == ["", ""]
    assert credentials.find_key(server(), read_config(), at_launch=True).value == KEY
    monkeypatch.setenv("OPENAI_BASE_URL", "http://proxy.test/v1")
    assert (server().profile.base_url, key()) == ("http://proxy.test/v1", "openai")


async def test_the_launch_key_does_not_follow_a_switch(world):
    chat = world.chat()
    await chat.choose(profile="ollama", base_url="http://elsewhere.test/v1")
    await chat.connection.find_key()
    assert chat.connection.key.value == ""


def test_a_forgetful_or_stuck_keyring_names_the_alternative(monkeypatch):
    slot, release = credentials.Slot("account", "SOME_API_KEY"), threading.Event()
    monkeypatch.setattr(keyring, "set_password", lambda *_: None)
    monkeypatch.setattr(keyring, "get_password", lambda *_: None)
    with pytest.raises(credentials.KeyringUnavailable, match=r"did not keep.*SOME_API_KEY"):
        slot.write("value")
    monkeypatch.setattr(keyring, "get_password", lambda *_: release.wait())
    with pytest.raises(credentials.KeyringUnavailable, match=r"does not answer.*SOME_API_KEY"):
        slot.read(0.05)
    release.set()
