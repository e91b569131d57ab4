import shlex

import pytest

from tests.support.environment import KEY
from toolchat.cli.options import load_settings
from toolchat.cli.resume import write_resume_command
from toolchat.cli.root import root
from toolchat.config.options import Options, Resumption
from toolchat.config.set_fields import SetField


@pytest.fixture
def write(environment, tmp_path):
    def write_command(**options):
        resumption = Resumption(Options(**{"resume": "abc", "workspace": tmp_path} | options))
        return write_resume_command(resumption, environment.masker, tmp_path)

    return write_command


def test_a_plain_launch_needs_only_the_id(write):
    assert write() == "toolchat --resume abc"


def test_the_command_gives_the_server_and_the_workspace_back(write, environment, tmp_path):
    folder = tmp_path.resolve() / "my folder"
    folder.mkdir()
    options = {
        "profile": "ollama",
        "base_url": "http://127.0.0.1:1/v1",
        "model": "m",
        "api": "text",
        "strict": False,
        "effort": "low",
        "set_fields": (SetField("stop", '["a b"]'), SetField("reasoning.effort", "low")),
        "no_stream": True,
        "workspace": folder,
    }
    name, *words = shlex.split(write(**options))

    with root.make_context(name, words, obj=environment) as context:
        assert load_settings(context.params).options == Options(resume="abc", **options)


def test_a_key_is_never_printed(write):
    assert KEY not in write(set_fields=(SetField("user", KEY),))


def test_an_address_with_a_query_is_never_printed(write):
    assert write(base_url="http://127.0.0.1:1/v1?key=unknown").endswith("--base-url URL")


def test_no_control_is_printed(write):
    assert "\x1b" not in write(model="\x1b[2J")
