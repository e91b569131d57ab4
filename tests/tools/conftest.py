import pytest

from toolchat import Context


@pytest.fixture
def workspace(tmp_path):
    folder = tmp_path.resolve() / "work"
    folder.mkdir()
    return folder


@pytest.fixture
def context(workspace):
    return Context(workspace=workspace)
