import re

import pytest

from tests.support.environment import write_file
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
    write_file(workspace.parent / "outside" / "a", "")
    (workspace / "link").symlink_to(workspace.parent / "outside")

    assert fs.list(context, workspace, depth=5) == "link/"


def test_an_empty_folder_says_so(workspace, context):
    assert fs.list(context, workspace) == "(an empty folder)"


def test_a_file_cannot_be_listed(workspace, context):
    with pytest.raises(ToolError, match="a is not a folder"):
        fs.list(context, write_file(workspace / "a", ""))


@pytest.mark.parametrize(
    "name",
    ["build/b", "sub/c.log", ".env", "id_rsa", "vault/d", ".git/e"],
)
def test_search_skips_ignored_secret_and_denied_files(workspace, name):
    context = Context(workspace=workspace, _denied=[PathFilter("vault/.*", absolute=False)])
    write_file(workspace / ".gitignore", "build/\n*.log\n")
    write_file(workspace / "a.py", "needle")
    write_file(workspace / name, "needle")

    assert fs.search("need+le", context, workspace) == "a.py:1:needle"


@pytest.mark.parametrize("target", [".env", "../outside"])
def test_search_skips_a_link_to_a_secret_or_outside_file(workspace, context, target):
    write_file(workspace / target, "needle")
    (workspace / "alias").symlink_to(target)

    assert fs.search("needle", context, workspace) == "no matches"


def test_search_finds_what_a_nearer_gitignore_brings_back(workspace, context):
    write_file(workspace / ".gitignore", "*.log")
    write_file(workspace / "sub" / ".gitignore", "!keep.log")
    write_file(workspace / "sub" / "keep.log", "needle")

    assert fs.search("needle", context, workspace) == "sub/keep.log:1:needle"


def test_search_passes_over_a_binary_file(workspace, context):
    write_file(workspace / "a", b"needle\0")
    write_file(workspace / "b", "needle")

    assert fs.search("needle", context, workspace) == "b:1:needle"


def test_search_can_be_limited_to_some_files(workspace, context):
    write_file(workspace / "a.py", "needle")
    write_file(workspace / "a.md", "needle")

    assert fs.search("needle", context, workspace, files="*.py") == "a.py:1:needle"


def test_search_cuts_a_long_line(workspace, context):
    file = write_file(workspace / "a", "\n" + "x" * 1000)

    assert fs.search("x", context, file) == "a:2:" + "x" * 300


@pytest.mark.parametrize(
    ("count", "last_line"),
    [(200, "a:200:x"), (201, "[stopped after 200; narrow the search]")],
)
def test_search_says_when_it_has_left_matches_out(workspace, context, count, last_line):
    file = write_file(workspace / "a", "x\n" * count)

    assert fs.search("x", context, file).splitlines()[-1] == last_line


def test_search_explains_a_bad_pattern(workspace, context):
    with pytest.raises(ToolError, match="the pattern is not a regular expression"):
        fs.search("(", context, workspace)


def test_search_names_a_missing_path(workspace, context):
    with pytest.raises(ToolError, match="a does not exist"):
        fs.search("x", context, workspace / "a")
