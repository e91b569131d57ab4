import pytest

from toolchat.core.errors import ConfigError
from toolchat.tap.options import Upstreams
from toolchat.tap.upstreams import choose_upstreams
from toolchat.tap.variables import exempt_relay

OWN = {"OPENAI_BASE_URL": "http://a.invalid/api/", "ANTHROPIC_BASE_URL": "http://b.invalid/"}


def test_by_default_requests_go_to_the_two_providers():
    upstreams = choose_upstreams(None, {"OPENAI_BASE_URL": " "})

    assert upstreams == Upstreams("https://api.openai.com/v1", "https://api.anthropic.com/v1")


def test_the_programs_own_variables_lead_where_its_sdks_would_go():
    assert choose_upstreams(None, OWN) == Upstreams("http://a.invalid/api", "http://b.invalid/v1")


@pytest.mark.parametrize(
    "given", ["localhost:9", "http://localhost:9/v1/", "localhost:9/v1/messages"]
)
def test_the_option_wins_for_both_however_it_is_typed(given):
    assert choose_upstreams(given, OWN) == Upstreams(
        "http://localhost:9/v1", "http://localhost:9/v1"
    )


def test_a_bad_variable_is_named_and_not_repeated():
    with pytest.raises(ConfigError, match="OPENAI_BASE_URL") as caught:
        choose_upstreams(None, {"OPENAI_BASE_URL": "ftp://ada:hunter2@a.invalid"})

    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("variables", "hosts"),
    [
        ({"HTTPS_PROXY": "p:1"}, None),
        ({"HTTP_PROXY": "p:1", "no_proxy": "*"}, None),
        ({"all_proxy": "p:1"}, "127.0.0.1"),
        ({"http_proxy": "p:1", "NO_PROXY": "a.lan, b.lan"}, "a.lan,b.lan,127.0.0.1"),
    ],
)
def test_a_programs_proxy_is_not_asked_for_the_relay(variables, hosts):
    expected = {"no_proxy": hosts, "NO_PROXY": hosts} if hosts else {}

    assert exempt_relay(variables) == expected
