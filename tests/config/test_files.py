import re

import pytest

from tests.support.environment import write_file
from toolchat.config.files import read_user_config
from toolchat.config.profiles import BUILT_IN, for_model
from toolchat.config.project import read_project
from toolchat.config.schema import Config
from toolchat.core.errors import ConfigError

CLEAN = """\
profile = "work"
[limits]
calls = 3
[profiles.work]
extends = "openai"
base_url = "http://work.test/v1"
"""


@pytest.fixture
def config_file(tmp_path):
    return tmp_path / "config.toml"


@pytest.fixture
def read(config_file):
    return lambda content: read_user_config(write_file(config_file, content))


def test_no_file_means_the_defaults(config_file):
    assert read_user_config(config_file) == Config(profiles=BUILT_IN)


def test_a_config_reads_the_same_however_it_was_saved(read):
    messy = "\ufeff\n" + CLEAN.replace(" = ", "\t=  ").replace("\n", "  \r\n\r\n")

    assert read(messy.encode()) == read(CLEAN)


def test_a_saved_change_is_read_at_once(read):
    read(CLEAN)

    assert read(CLEAN.replace("3", "4")).limits.calls == 4


def test_a_profile_inherits_what_it_does_not_set(read):
    assert read(CLEAN).profiles["work"].strict


def test_a_profile_at_another_address_does_not_inherit_the_key(read):
    assert read(CLEAN).profiles["work"].key_env == ""


def test_a_profile_at_another_address_is_not_embedded(read):
    assert not read(CLEAN.replace("openai", "local")).profiles["work"].embedded


def test_a_built_in_profile_can_be_amended(read):
    profile = read('[profiles.groq]\nmodel = "other"').profiles["groq"]

    assert profile.model == "other"
    assert profile.key_env == "GROQ_API_KEY"


def test_the_users_model_patterns_win_over_the_built_in_ones(read):
    config = read('[profiles.openai.models."gpt-[5-9]*"]\nnamespaces = false')

    profile = for_model(config.profiles["openai"], "gpt-6")

    assert not profile.namespaces
    assert profile.custom_tools


@pytest.mark.parametrize(
    ("content", "told"),
    [
        (CLEAN.replace("calls", "cals"), "line 3: limits.cals: unknown key"),
        ("# cals = 1\n" + CLEAN.replace("calls", "cals"), "line 4: limits.cals: unknown key"),
        (CLEAN.replace("3", "0"), "line 3: limits.calls: it must be at least 1"),
        (CLEAN + 'api = "grpc"', "line 7: profiles.work.api"),
        (CLEAN + '[profiles.work.models."a*"]\nstrikt = true', "line 8"),
        (CLEAN.replace("openai", "nope"), "line 5: profiles.work.extends: there is no profile"),
        ("mcp = 1", "line 1: mcp: write a table"),
        (CLEAN + "oops", "not valid TOML"),
        (CLEAN.encode("utf-16"), "line 1: this is not UTF-8"),
    ],
    ids=range(9),
)
def test_a_mistake_is_named_with_its_line(read, content, told):
    with pytest.raises(ConfigError, match=re.escape(told)):
        read(content)


def test_a_config_that_cannot_be_read_says_why(config_file):
    config_file.mkdir()

    with pytest.raises(ConfigError, match="cannot be read: Is a directory"):
        read_user_config(config_file)


@pytest.mark.parametrize("line", ['profile = "a"', 'ask = "all"', 'sandbox_read = ["~"]'])
def test_a_project_cannot_set_what_is_the_users_to_choose(tmp_path, line):
    write_file(tmp_path / ".toolchat" / "config.toml", line)

    with pytest.raises(ConfigError, match="unknown key"):
        read_project(tmp_path, trusted=True)
