import os
import re
from pathlib import Path

import pytest

from tests.support.environment import write_file
from toolchat.core.errors import ToolchatError
from toolchat.gate.sandbox import survey
from toolchat.gate.sandbox.survey import survey_workspace
from toolchat.sdk.paths import PathFilter

CSV_FILES = PathFilter(r".*\.csv", absolute=False)


def make_repository(folder):
    write_file(folder / "HEAD", "")
    (folder / "objects").mkdir()


def test_secrets_are_found_at_any_depth_but_not_in_libraries(tmp_path):
    for name in (".env", "a/.ssh/config", "a/notes", "node_modules/b/test.key"):
        write_file(tmp_path / name, "")

    assert survey_workspace(tmp_path).hidden == [tmp_path / ".env", tmp_path / "a/.ssh"]


def test_a_worktrees_pointer_counts_as_code(tmp_path):
    pointer = write_file(tmp_path / ".git", "gitdir: elsewhere")

    assert survey_workspace(tmp_path).git_code == [pointer]


def test_a_submodules_config_counts_as_code(tmp_path):
    make_repository(tmp_path / ".git")
    make_repository(tmp_path / ".git/modules/part")

    assert tmp_path / ".git/modules/part/config" in survey_workspace(tmp_path).git_code


def test_a_missing_folder_of_hooks_is_made_so_that_it_can_be_protected(tmp_path):
    make_repository(tmp_path / ".git")

    survey_workspace(tmp_path)

    assert (tmp_path / ".git/hooks").is_dir()


@pytest.mark.parametrize("limit", ["MAX_ENTRIES", "MAX_HIDDEN"])
def test_a_workspace_past_a_limit_is_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(survey, limit, 1)
    write_file(tmp_path / "a.key", "")
    write_file(tmp_path / "b.key", "")

    with pytest.raises(ToolchatError, match="too many to sandbox"):
        survey_workspace(tmp_path)


def test_a_repositorys_hooks_and_configs_count_as_code(tmp_path):
    make_repository(tmp_path / ".git")

    names = [path.name for path in survey_workspace(tmp_path).git_code]

    assert names == ["hooks", "config", "config.worktree"]


def test_a_secret_folder_is_found_in_any_letter_case(tmp_path):
    write_file(tmp_path / ".AWS/config", "")

    assert survey_workspace(tmp_path).hidden == [tmp_path / ".AWS"]


def test_a_virtual_environment_named_env_is_no_secret(tmp_path):
    write_file(tmp_path / ".env/bin/python", "")

    assert survey_workspace(tmp_path).hidden == []


def test_a_folder_of_nothing_but_denied_files_is_one_place(tmp_path):
    for number in range(survey.MAX_HIDDEN_SINGLY):
        write_file(tmp_path / f"data/raw/{number % 3}/{number}.csv", "")
    write_file(tmp_path / "data/readme", "")
    write_file(tmp_path / "data/all.csv", "")

    hidden = survey_workspace(tmp_path, [CSV_FILES]).hidden

    assert hidden == [tmp_path / "data/all.csv", tmp_path / "data/raw"]


def test_a_denied_link_is_hidden_unless_it_leads_out_of_the_workspace(tmp_path):
    workspace = tmp_path / "shop"
    target = write_file(workspace / "blob", "")
    (workspace / "a.csv").symlink_to(target)
    (workspace / "b.csv").symlink_to(write_file(tmp_path / "outside", ""))

    assert survey_workspace(workspace, [CSV_FILES]).hidden == [workspace / "a.csv"]


def test_a_folder_that_cannot_be_listed_is_hidden(tmp_path, monkeypatch):
    write_file(tmp_path / "locked/.env", "")
    scandir = os.scandir

    def refuse_locked(folder):  # No mode keeps root out.
        if Path(folder).name == "locked":
            raise PermissionError(13, "Permission denied", folder)
        return scandir(folder)

    monkeypatch.setattr(os, "scandir", refuse_locked)

    assert survey_workspace(tmp_path).hidden == [tmp_path / "locked"]


def test_secret_and_denied_files_are_found_throughout_a_repository(tmp_path):
    make_repository(tmp_path / ".git")
    hidden = [write_file(tmp_path / name, "") for name in (".env", "X/.env", "X/notes")]
    write_file(tmp_path / "X/public", "")
    denied = PathFilter(re.escape(str(tmp_path / "X/notes").lower()), absolute=True)

    assert sorted(survey_workspace(tmp_path, [denied]).hidden) == hidden
