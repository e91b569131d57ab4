import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.environment import make_environment, write_file
from toolchat.config.files import read_user_config
from toolchat.config.headers import expand_headers, find_header_mistake, mask_secrets
from toolchat.config.profiles import for_model
from toolchat.config.schema import Profile
from toolchat.core.errors import ConfigError

SECRET = "team-0123456789"
TEAM = '[profiles.team]\nbase_url = "http://team.test/v1"\n'


@pytest.fixture
def read(tmp_path):
    return lambda text: read_user_config(write_file(tmp_path / "config.toml", text)).profiles


@pytest.mark.parametrize(
    ("written", "sent"),
    [("$KEY", "abc"), ("Bearer ${KEY}x", "Bearer abcx"), ("$$KEY", "$KEY"), ("$5 $", "$5 $")],
)
def test_variables_are_filled_in(written, sent):
    assert expand_headers({"a": written}, {"KEY": "abc\n"}) == {"a": sent}


@given(st.text("${}aB_ 1", max_size=12))
def test_any_value_survives_once_its_dollar_signs_are_doubled(value):
    written = value.replace("$", "$$")

    assert find_header_mistake("a", written) is None
    assert expand_headers({"a": written}, {}) == {"a": value.strip()}


@pytest.mark.parametrize("variables", [{}, {"KEY": ""}])
def test_an_unset_variable_is_named(variables):
    with pytest.raises(ConfigError, match="header api-key needs the variable KEY"):
        expand_headers({"api-key": "$KEY"}, variables)


@pytest.mark.parametrize("value", ["secret\r\nHost: other", "secretя"])
def test_a_variable_that_fits_no_header_is_refused_without_being_shown(value):
    with pytest.raises(ConfigError, match="The variable KEY holds") as raised:
        expand_headers({"api-key": "$KEY"}, {"KEY": value})

    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ('headers = { "a b" = "c" }', "a header's name"),
        (r'headers = { a = "b\nc" }', "no line break"),
        ('headers = { a = "${KEY:-b}" }', "write a variable as"),
        ('headers = { Content-Length = "1" }', "sets this header itself"),
        ("headers = { a = 1 }", "valid string"),
        ("timeout = 0", "seconds above 0"),
        ("timeout = nan", "seconds above 0"),
        ('timeout = "soon"', "valid number"),
        ('models = { "*" = { timeout = -1 } }', "seconds above 0"),
    ],
)
def test_a_mistake_is_refused_with_its_line(read, line, problem):
    with pytest.raises(ConfigError, match=f"line 3: .*{problem}"):
        read(TEAM + line)


def test_a_timeout_may_be_endless(read):
    assert read(TEAM + "timeout = inf")["team"].timeout == math.inf


def test_headers_need_a_server_of_their_own(read):
    with pytest.raises(ConfigError, match="give the profile a base_url"):
        read('[profiles.generic]\nheaders = { a = "b" }')


@pytest.mark.parametrize("line", ['headers = { a = "b" }', 'models."*".headers = { a = "b" }'])
@pytest.mark.parametrize(
    ("base_url", "headers"),
    [("http://team.test/v2", {"a": "b"}), ("http://other.test/v1", {})],
)
def test_headers_are_inherited_only_on_the_same_server(read, line, base_url, headers):
    profiles = read(f'{TEAM}{line}\n[profiles.next]\nextends = "team"\nbase_url = "{base_url}"')

    assert for_model(profiles["next"], "any").headers == headers


@pytest.mark.parametrize(
    "profile",
    [
        Profile(headers={"X-Team": "id=$TEAM"}),
        Profile(headers={"Authorization": f"Bearer {SECRET}"}),
        Profile(models={"*": {"headers": {"api-key": SECRET}}}),
        Profile(base_url=f"http://team.test/v1?key={SECRET.replace('-', '%2D')}"),
    ],
)
def test_a_profiles_secret_is_masked(tmp_path, profile):
    environment = make_environment(tmp_path, TEAM=SECRET)

    mask_secrets(profile, environment)

    assert environment.masker.mask(SECRET) == "[masked key]"


def test_a_short_key_from_a_variable_is_masked(tmp_path):
    environment = make_environment(tmp_path, TEAM="8-chars!")

    mask_secrets(Profile(headers={"api-key": "$TEAM"}), environment)

    assert environment.masker.mask("8-chars!") == "[masked key]"


def test_a_key_of_any_length_is_kept_from_child_processes(tmp_path):
    environment = make_environment(tmp_path, TEAM="abc")

    mask_secrets(Profile(headers={"api-key": "$TEAM"}), environment)

    assert "TEAM" not in environment.masker.child_environment()


def test_an_ordinary_header_is_no_secret(environment):
    mask_secrets(Profile(headers={"X-Title": "A long title of an app"}), environment)

    assert environment.masker.mask("A long title of an app") == "A long title of an app"
