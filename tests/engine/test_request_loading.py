"""Loading the file that --request names."""

import os

import pytest

from toolchat.core.errors import ConfigError
from toolchat.engine import request_loading
from toolchat.engine.request_loading import load_request_file

JSON = '{"input": "é"}'


@pytest.fixture
def path(tmp_path):
    return tmp_path / "request.txt"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_is_read_as_editors_and_powershell_save_it(path, encoding):
    path.write_text(f"curl x.test \\\n -d '{JSON}'\n", encoding, newline="\r\n")

    assert load_request_file(path, None).body == {"input": "é"}


def test_a_body_in_a_file_of_its_own_is_found_beside_the_command(path):
    path.write_text("curl x.test -d @body.json")
    path.with_name("body.json").write_text(JSON, "utf-8")

    assert load_request_file(path, None).body == {"input": "é"}


def test_a_body_is_not_awaited_from_a_pipe(path):
    path.write_text("curl x.test -d @body.json")
    os.mkfifo(path.with_name("body.json"))

    with pytest.raises(ConfigError, match="after @ is missing"):
        load_request_file(path, None)


def test_a_command_in_the_file_is_never_run(path):
    mark = path.with_name("ran")
    path.write_text(f"touch {mark}; curl x.test -H \"A: $(touch {mark})\" -d '{JSON}'", "utf-8")

    load_request_file(path, None)

    assert not mark.exists()


def test_a_missing_file_is_named(path):
    with pytest.raises(ConfigError, match=r"request\.txt cannot be used.*No such file"):
        load_request_file(path, None)


def test_a_file_in_another_encoding_is_refused(path):
    path.write_text(JSON, "latin-1")

    with pytest.raises(ConfigError, match="UTF-8"):
        load_request_file(path, None)


def test_a_file_past_the_limit_is_refused(path, monkeypatch):
    monkeypatch.setattr(request_loading, "MAX_REQUEST_FILE_MB", 1)
    path.write_text(JSON + " " * 1_000_000, "utf-8")

    with pytest.raises(ConfigError, match="limit of 1 MB"):
        load_request_file(path, None)
