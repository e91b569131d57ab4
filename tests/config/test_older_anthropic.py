"""Configs from before `anthropic` was a built-in profile mean what they meant then."""

import pytest

from tests.support.environment import write_file
from toolchat.config.files import read_user_config
from toolchat.config.profiles import BUILT_IN
from toolchat.config.schema import Profile
from toolchat.config.server import ServerChoice, choose_server

GATEWAY = "http://gateway.test/v1"
OWN_ANTHROPIC = f'[profiles.anthropic]\nbase_url = "{GATEWAY}"\n'
WORK = '[profiles.work]\nbase_url = "http://work.test/v1"\nkey_env = "WORK_KEY"\n'


@pytest.fixture
def read(tmp_path):
    return lambda content: read_user_config(write_file(tmp_path / "config.toml", content))


def choose_by_keys(config, *variables):
    return choose_server(ServerChoice(), config, dict.fromkeys(variables, "key")).name


def test_a_table_with_an_address_starts_from_a_plain_profile(read):
    assert read(OWN_ANTHROPIC).profiles["anthropic"] == Profile(base_url=GATEWAY)


@pytest.mark.parametrize("line", ['api = "messages"', 'extends = "anthropic"'])
def test_a_table_with_an_address_can_ask_for_the_built_in_profile(read, line):
    profile = read(OWN_ANTHROPIC + line).profiles["anthropic"]

    assert (profile.api, profile.prices, profile.base_url) == ("messages", "anthropic", GATEWAY)


def test_a_table_without_an_address_changes_the_built_in_profile(read):
    profile = read('[profiles.anthropic]\nmodel = "m"').profiles["anthropic"]

    assert (profile.api, profile.model) == ("messages", "m")


@pytest.mark.parametrize("before", ["", '[profiles.anthropic]\nmodel = "m"\n'])
def test_the_key_of_a_users_profile_wins_over_anthropics(read, before):
    assert choose_by_keys(read(before + WORK), "ANTHROPIC_API_KEY", "WORK_KEY") == "work"


def test_a_users_profile_keeps_anthropics_variable(read):
    config = read(WORK.replace("WORK_KEY", "ANTHROPIC_API_KEY"))

    assert choose_by_keys(config, "ANTHROPIC_API_KEY") == "work"


def test_a_key_that_the_user_gave_a_built_in_profile_wins_over_anthropics(read):
    config = read('[profiles.vllm]\nkey_env = "VLLM_KEY"')

    assert choose_by_keys(config, "ANTHROPIC_API_KEY", "VLLM_KEY") == "vllm"


def test_anthropic_is_chosen_when_only_its_key_is_set(read):
    assert choose_by_keys(read(WORK), "ANTHROPIC_API_KEY") == "anthropic"


def test_the_users_own_anthropic_keeps_its_place_among_their_profiles(read):
    own = OWN_ANTHROPIC + 'key_env = "GATEWAY_KEY"\n'

    assert choose_by_keys(read(own + WORK), "GATEWAY_KEY", "WORK_KEY") == "anthropic"
    assert choose_by_keys(read(WORK + own), "GATEWAY_KEY", "WORK_KEY") == "work"


def test_a_config_that_names_no_key_keeps_the_built_in_order(read):
    assert list(read('[profiles.ollama]\nmodel = "m"').profiles) == list(BUILT_IN)
