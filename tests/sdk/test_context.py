import pytest

from toolchat import Context, ToolError
from toolchat.sdk.paths import PathFilter


@pytest.fixture
def context(tmp_path):
    return Context(workspace=tmp_path, _denied=[PathFilter("private", absolute=False)])


def test_a_context_made_by_hand_has_no_secrets():
    with pytest.raises(ToolError, match="the secret token is not set"):
        Context().secret("token")


def test_a_context_made_by_hand_ignores_progress():
    Context().progress("halfway")


def test_an_ordinary_file_is_not_hidden(context):
    assert not context.hidden(context.workspace / "notes.txt")


@pytest.mark.parametrize("name", ["../outside", ".env", ".ssh/config", "Private/notes.txt"])
def test_outside_secret_and_denied_files_are_hidden(context, name):
    assert context.hidden(context.workspace / name)


@pytest.mark.parametrize(("name", "target"), [("notes.txt", ".env"), (".env", "notes.txt")])
def test_a_link_is_hidden_by_its_own_name_or_its_targets(context, name, target):
    link = context.workspace / name
    link.symlink_to(target)
    assert context.hidden(link)
