import pytest

from toolchat.config.profiles import BUILT_IN
from toolchat.config.schema import Config
from toolchat.config.server import ServerChoice, choose_server, url_origin
from toolchat.core.errors import ConfigError

OWN_URL = "http://own.test:8080/v1"


def choose(variables=None, default="", **choice):
    config = Config(profile=default, profiles=BUILT_IN)
    return choose_server(ServerChoice(**choice), config, variables or {})


def test_a_first_start_has_no_server():
    assert choose() is None


def test_a_first_start_uses_a_key_that_it_finds():
    assert choose({"GROQ_API_KEY": "groq"}).name == "groq"


def test_the_config_wins_over_a_key_that_is_found():
    assert choose({"GROQ_API_KEY": "groq"}, default="ollama").name == "ollama"


def test_openai_base_url_wins_over_the_config():
    server = choose({"OPENAI_BASE_URL": OWN_URL}, default="ollama")

    assert server.name == "generic"
    assert server.profile.base_url == OWN_URL


def test_an_option_wins_over_openai_base_url():
    server = choose({"OPENAI_BASE_URL": OWN_URL}, profile="groq")

    assert server.profile.base_url == BUILT_IN["groq"].base_url


def test_openai_base_url_moves_the_openai_profile():
    assert choose({"OPENAI_BASE_URL": OWN_URL}, profile="openai").profile.base_url == OWN_URL


def test_an_address_means_a_running_server_and_not_the_embedded_one():
    assert choose(default="local", base_url=OWN_URL).name == "generic"


def test_an_address_loses_its_blanks_and_trailing_slash():
    assert choose(base_url=f" {OWN_URL}/ ").profile.base_url == OWN_URL


def test_a_profiles_name_may_be_in_any_letter_case():
    assert choose(profile=" OpenAI ").name == "openai"


@pytest.mark.parametrize(
    ("choice", "field", "value"),
    [
        ({"api": "text"}, "api", "text"),
        ({"strict": False}, "strict", False),
        ({"effort": "high"}, "reasoning_effort", "high"),
    ],
)
def test_an_option_wins_over_the_profile(choice, field, value):
    assert getattr(choose(profile="openai", **choice).profile, field) == value


@pytest.mark.parametrize(
    ("model", "parallel", "namespaces", "tool_search"),
    [
        ("gpt-4.1-nano", False, False, False),
        ("ft:gpt-4.1-nano:shop", False, False, False),
        ("gpt-5.4-nano", None, True, False),
        ("gpt-6-sol", None, True, True),
    ],
)
def test_features_follow_the_model(model, parallel, namespaces, tool_search):
    profile = choose(profile="openai", model=model).profile

    assert profile.parallel == parallel
    assert profile.namespaces == namespaces
    assert profile.tool_search == tool_search


@pytest.mark.parametrize(
    ("choice", "told"),
    [
        ({"profile": "nope"}, "There is no profile 'nope'. Choose from: openai, "),
        ({"profile": "generic"}, "The profile generic has no base_url"),
        ({"base_url": "localhost"}, "not a server's address"),
    ],
)
def test_a_choice_that_leads_nowhere_is_explained(choice, told):
    with pytest.raises(ConfigError, match=told):
        choose(**choice)


@pytest.mark.parametrize(
    ("choice", "title"),
    [
        ({"profile": "openai", "model": "m"}, "openai · m · responses"),
        ({"base_url": OWN_URL}, "own.test:8080 · no model yet · chat"),
    ],
)
def test_the_title_names_the_place_the_model_and_the_api(choice, title):
    assert choose(**choice).title == title


@pytest.mark.parametrize(("profile", "is_shared"), [("openai", True), ("local", False)])
def test_two_models_share_an_address_unless_they_are_embedded(profile, is_shared):
    first = choose(profile=profile, model="a")
    second = choose(profile=profile, model="b")

    assert (first.address == second.address) == is_shared


@pytest.mark.parametrize(
    ("url", "origin"),
    [
        ("https://API.Shop.test/v1", "https://api.shop.test:443"),
        ("http://shop.test", "http://shop.test:80"),
        ("http://shop.test:8080/v1?a=b", "http://shop.test:8080"),
    ],
)
def test_an_origin_is_the_scheme_the_host_and_the_port(url, origin):
    assert url_origin(url) == origin


@pytest.mark.parametrize(
    "url",
    ["ftp://a.test", "http://", "http://a.test:port", "http://a.test@b.test", "http://a\n.test"],
)
def test_a_doubtful_address_has_no_origin(url):
    with pytest.raises(ConfigError, match="not a server's address"):
        url_origin(url)


@pytest.mark.parametrize("url", ["http://bob:hunter2@a.test/v1", "a.test/v1?api_key=hunter2"])
def test_a_refused_address_is_not_shown_with_its_secrets(url):
    with pytest.raises(ConfigError) as raised:
        url_origin(url)

    assert "hunter2" not in str(raised.value)
