import errno
import os
import re

import pytest

from tests.support.environment import write_file
from tests.tools.support import denying
from toolchat import Context, ToolError
from toolchat.sdk.paths import PathFilter
from tools import fs

BOM = b"\xef\xbb\xbf"


def read_pages(path, context):
    pages = []
    start_line = 1
    while True:
        page, _, footer = fs.read(path, context, start_line).partition("[lines")
        pages.append(page)
        if not footer:
            return pages
        start_line = int(re.search(r"start_line=(\d+)", footer)[1])


def test_pages_join_into_the_file_however_it_was_saved(workspace, context):
    text = "".join(f"строка {n}\n" for n in range(900))
    file = write_file(workspace / "a", BOM + text.replace("\n", "\r\n").encode())

    pages = read_pages(file, context)

    assert len(pages) > 2
    assert "".join(pages) == text


def test_a_page_fits_into_a_result(workspace, context):
    file = write_file(workspace / "a", "line\n" * 5000)

    assert len(fs.read(file, context)) <= context.result_chars


def test_a_page_has_its_first_line_however_long(workspace, context):
    file = write_file(workspace / "a", "x" * 5000 + "\nnext")

    assert fs.read(file, context) == "x" * 5000 + "\n[lines 1 to 1 of 2; go on with start_line=2]"


def test_an_empty_file_reads_as_nothing(workspace, context):
    assert fs.read(write_file(workspace / "a", ""), context) == ""


@pytest.mark.parametrize("start_line", [0, 3])
def test_a_start_outside_the_file_is_told_the_range(workspace, context, start_line):
    file = write_file(workspace / "a", "one\ntwo\n")

    with pytest.raises(ToolError, match="start_line must be from 1 to 2"):
        fs.read(file, context, start_line)


@pytest.mark.parametrize(
    ("data", "told"),
    [
        pytest.param(b"a\ncaf\xe9", "a is not UTF-8 text (line 2)", id="latin-1"),
        pytest.param(b"a\0", "a is binary, or not UTF-8 text", id="binary"),
        pytest.param(b"x" * 600_000, "a is 585 KB, past the limit of 500 KB", id="large"),
    ],
)
def test_what_cannot_be_read_says_why(workspace, context, data, told):
    with pytest.raises(ToolError, match=re.escape(told)):
        fs.read(write_file(workspace / "a", data), context)


def test_a_missing_file_is_named(workspace, context):
    with pytest.raises(ToolError, match="sub/a does not exist"):
        fs.read(workspace / "sub" / "a", context)


def test_a_folder_cannot_be_read(workspace, context):
    with pytest.raises(ToolError, match="is not a regular file"):
        fs.read(workspace, context)


@pytest.mark.parametrize(("depth", "listed"), [(1, "a\nsub/"), (2, "a\nsub/\nsub/b")])
def test_a_list_goes_as_deep_as_it_is_asked_to(workspace, context, depth, listed):
    write_file(workspace / "sub" / "b", "")
    write_file(workspace / "a", "")

    assert fs.list(context, workspace, depth) == listed


def test_a_list_follows_the_gitignores_above_and_within(workspace, context):
    write_file(workspace / ".gitignore", BOM + b"build/\r\n*.log\r\n")
    write_file(workspace / "sub" / ".gitignore", "!keep.log")
    for name in ("c.log", "keep.log", "build/b"):
        write_file(workspace / "sub" / name, "")

    assert fs.list(context, workspace / "sub") == "sub/.gitignore\nsub/keep.log"


def test_a_list_does_not_go_into_a_linked_folder(workspace, context):
    write_file(workspace / "sub" / "a", "")
    (workspace / "link").symlink_to("sub")

    assert fs.list(context, workspace, depth=5) == "link/\nsub/\nsub/a"


@pytest.mark.parametrize("target", ["../outside", "vault", ".ssh"])
def test_a_list_tells_nothing_of_a_links_hidden_target(workspace, target):
    write_file(workspace / target / "a", "")
    write_file(workspace / "sub" / "b", "")
    (workspace / "sub" / "link").symlink_to(workspace / target)

    assert fs.list(denying(workspace, "vault"), workspace / "sub", depth=5) == "sub/b\nsub/link"


@pytest.mark.parametrize(("regex", "listed"), [("vault", "a"), ("vault/[^/]*", "a\nvault/")])
def test_a_list_names_nothing_that_is_denied(workspace, regex, listed):
    for name in ("a", "vault/plan", "vault/sub/plan"):
        write_file(workspace / name, "")

    result = fs.list(denying(workspace, regex), workspace, depth=5)

    assert result == f"{listed}\n[left out: what the user's rules deny]"


def test_a_list_obeys_a_rule_with_an_absolute_path(workspace):
    write_file(workspace / "vault" / "plan", "")
    denied = PathFilter(re.escape(f"{workspace}/vault".lower()), absolute=True)

    assert "vault" not in fs.list(Context(workspace=workspace, _denied=[denied]), workspace, 5)


@pytest.mark.parametrize("name", ["vault", "vault/plan", "vault/missing"])
def test_a_denied_path_is_refused_alike_whatever_is_there(workspace, name):
    write_file(workspace / "vault" / "plan", "")

    with pytest.raises(ToolError, match="the user's rules deny reading this path"):
        fs.list(denying(workspace, "vault"), workspace / name)
    with pytest.raises(ToolError, match="the user's rules deny reading this path"):
        fs.search("", denying(workspace, "vault"), workspace / name)


def test_a_list_names_secret_files_but_does_not_enter_a_secret_folder(workspace, context):
    write_file(workspace / ".env", "")
    write_file(workspace / ".ssh" / "bank", "")

    result = fs.list(context, workspace, depth=5)

    assert result == ".env\n.ssh/\n[left out: what is in secret folders: .ssh]"


def test_a_secret_folder_that_the_gate_let_through_is_listed(workspace, context):
    write_file(workspace / ".ssh" / "keys" / "bank", "")

    assert fs.list(context, workspace / ".ssh", depth=2) == ".ssh/keys/\n.ssh/keys/bank"


def test_an_unreadable_folder_is_not_called_empty(workspace, context, monkeypatch):
    def refuse(path):
        raise PermissionError(errno.EACCES, "Permission denied")

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", refuse)
        result = fs.list(context, workspace)

    assert result == "(nothing to list)\n[left out: what cannot be read (Permission denied): .]"


@pytest.mark.parametrize("name", [".git/HEAD", ".gitignore"])
def test_a_folder_of_what_git_ignores_is_not_called_empty(workspace, context, name):
    write_file(workspace / name, "*")

    assert fs.list(context, workspace).startswith("(nothing to list)")


def test_a_linked_gitignore_is_not_read(workspace, context):
    (workspace / ".gitignore").symlink_to(write_file(workspace.parent / "outside", "a"))
    write_file(workspace / "a", "")

    assert fs.list(context, workspace) == ".gitignore\na"


def test_a_gitignore_that_is_a_pipe_is_not_read(workspace, context):
    os.mkfifo(workspace / ".gitignore")

    assert fs.list(context, workspace) == ".gitignore"


def test_a_bad_or_explosive_line_of_a_gitignore_costs_only_itself(workspace, context):
    write_file(workspace / ".gitignore", "[z-a]\n!\n" + "*a" * 30 + "b\n.gitignore\n")
    write_file(workspace / ("a" * 100), "")

    assert fs.list(context, workspace) == "a" * 100


def test_an_odd_name_stays_on_its_line(workspace, context):
    write_file(workspace / ".gitignore", ".gitignore")
    write_file(workspace / os.fsdecode(b"a\nb\xff"), "")

    assert fs.list(context, workspace) == r"a\nb\xff"


def test_an_empty_folder_says_so(workspace, context):
    assert fs.list(context, workspace) == "(an empty folder)"


def test_a_file_cannot_be_listed(workspace, context):
    with pytest.raises(ToolError, match="a is not a folder"):
        fs.list(context, write_file(workspace / "a", ""))
