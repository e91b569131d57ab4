import errno
import tomllib

import pytest

from tests.support.environment import write_file
from toolchat.config import saving
from toolchat.config.saving import save_values
from toolchat.core.errors import ConfigError

CHANGES = {("profile",): "a", ("profiles", "a", "model"): "m", ("limits", "calls"): 40}


@pytest.fixture
def config_file(tmp_path):
    return tmp_path / "config.toml"


@pytest.mark.parametrize(
    "text",
    [
        "",
        "\ufeffbell = false",
        "[limits]\nturn_chars = 1\n[profiles.b]\napi = 'text'",
        "limits.turn_chars = 1\nprofiles.b.api = 'text'\n",
        "limits = { turn_chars = 1 }\nprofiles = { b = { api = 'text' } }\n",
        "[profiles.a]\napi = 'text'\n[limits]\n[profiles.b]\n[profiles.a.models.x]\napi = 'chat'\n",
    ],
)
def test_only_the_named_values_change_however_the_file_is_laid_out(config_file, text):
    write_file(config_file, text)
    expected = tomllib.loads(text.removeprefix("\ufeff")) | {"profile": "a"}
    expected.setdefault("limits", {})["calls"] = 40
    expected.setdefault("profiles", {}).setdefault("a", {})["model"] = "m"

    save_values(config_file, CHANGES)

    assert tomllib.loads(config_file.read_text()) == expected


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_comments_and_line_endings_stay(config_file, newline):
    text = "# mine\n\n[limits]  # a turn\ncalls = 3  # few\n".replace("\n", newline)
    config_file.write_bytes(text.encode())

    save_values(config_file, {("limits", "calls"): 40})

    assert config_file.read_bytes() == text.replace("3", "40").encode()


def test_a_link_is_written_through(config_file, tmp_path):
    target = write_file(tmp_path / "dotfiles" / "toolchat.toml", "")
    config_file.symlink_to(target)

    save_values(config_file, {("profile",): "groq"})

    assert target.read_text() == 'profile = "groq"\n'


def test_removing_what_is_not_there_creates_no_file(config_file):
    save_values(config_file, {("limits", "calls"): None})

    assert not config_file.exists()


@pytest.mark.parametrize(
    ("text", "told"), [("[a", "not valid TOML"), ("limits = 3", "not a table")]
)
def test_a_file_with_a_mistake_is_left_alone(config_file, text, told):
    write_file(config_file, text)

    with pytest.raises(ConfigError, match=told):
        save_values(config_file, CHANGES)

    assert config_file.read_text() == text


def test_a_file_that_cannot_be_written_is_named(config_file, monkeypatch):
    def refuse(_path, _data):
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr(saving, "replace_file", refuse)

    with pytest.raises(ConfigError, match=r"config\.toml cannot be written: Read-only"):
        save_values(config_file, CHANGES)
