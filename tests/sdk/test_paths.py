from pathlib import Path

import pytest

from toolchat.sdk.paths import PathFilter, is_secret


@pytest.mark.parametrize(
    "path",
    [".env", ".ENV.local", ".envrc", "prod.env", "id_rsa", "a.pem", ".netrc", ".AWS/config"],
)
def test_secret_paths(path):
    assert is_secret(Path(path))


@pytest.mark.parametrize("path", [".env.example", ".env.a.sample", "id_rsa.pub", "env", "key.py"])
def test_ordinary_paths(path):
    assert not is_secret(Path(path))


@pytest.mark.parametrize(
    ("path_filter", "matches"),
    [
        (PathFilter("docs", absolute=False), True),
        (PathFilter("doc", absolute=False), False),
        (PathFilter("/work/docs", absolute=True), True),
        (PathFilter("docs", absolute=True), False),
    ],
)
def test_a_filter_matches_whole_folders_in_lower_case(path_filter, matches):
    assert path_filter.matches(Path("/work/Docs/a.md"), Path("/work")) == matches
